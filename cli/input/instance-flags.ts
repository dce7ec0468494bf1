import type { InstanceSpec } from "../../shared/manifest/types.ts";
import { InputError } from "../errors/errors.ts";

export interface InstanceFlags extends Omit<InstanceSpec, "preservedState"> {
  metadata?: string[];
  removeMetadata?: string[];
  disk?: string[];
  internalIp?: string[];
  externalIp?: string[];
}

type Settings = Record<string, string>;

/** A config with what the flags name changed, and nothing else. Validating the command checks the values. */
export function withFlags(config: InstanceSpec, flags: InstanceFlags): InstanceSpec {
  const state = structuredClone(config.preservedState ?? {});
  for (const text of flags.metadata ?? []) {
    const [key, value] = splitPair("--metadata", text);
    state.metadata = { ...state.metadata, [key]: value };
  }
  for (const key of flags.removeMetadata ?? []) delete state.metadata?.[key];
  for (const text of flags.disk ?? []) {
    const { name, value, settings } = parseAttachment("--disk", text, ["mode", "autoDelete"]);
    state.disks = { ...state.disks, [name]: { ...state.disks?.[name], source: value, ...settings } };
  }
  const addresses = [
    { field: "internalIPs", flag: "--internal-ip", texts: flags.internalIp },
    { field: "externalIPs", flag: "--external-ip", texts: flags.externalIp },
  ] as const;
  for (const { field, flag, texts = [] } of addresses) {
    for (const text of texts) {
      const { name, value, settings } = parseAttachment(flag, text, ["autoDelete"]);
      const ipAddress = /^[\d.]+$/.test(value) ? { literal: value } : { address: value };
      state[field] = { ...state[field], [name]: { ...state[field]?.[name], ipAddress, ...settings } };
    }
  }
  const { minimalAction, mostDisruptiveAllowedAction, onRemove } = flags;
  return {
    ...config,
    ...(Object.keys(state).length > 0 && { preservedState: state }),
    ...(minimalAction && { minimalAction }),
    ...(mostDisruptiveAllowedAction && { mostDisruptiveAllowedAction }),
    ...(onRemove && { onRemove }),
  };
}

/** `name=value,setting=...` */
function parseAttachment(flag: string, text: string, known: string[]) {
  const [first = "", ...rest] = text.split(",");
  const [name, value] = splitPair(flag, first);
  const settings: Settings = Object.fromEntries(rest.map((part) => splitPair(flag, part.trim())));
  const unknown = Object.keys(settings).find((setting) => !known.includes(setting));
  if (unknown) throw new InputError(`${flag} has "${unknown}", but after NAME=VALUE it takes ${known.join(" and ")}.`);
  return { name, value, settings };
}

function splitPair(flag: string, text: string): [string, string] {
  const at = text.indexOf("=");
  if (at < 1) throw new InputError(`${flag} has "${text}", but needs NAME=VALUE.`);
  return [text.slice(0, at), text.slice(at + 1)];
}
