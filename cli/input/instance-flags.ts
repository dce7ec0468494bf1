import type { InstancePatch, InstanceSpec } from "../../shared/manifest/types.ts";
import { InputError } from "../errors/errors.ts";

export interface InstanceFlags extends Omit<InstanceSpec, "preservedState"> {
  metadata?: string[];
  removeMetadata?: string[];
  disk?: string[];
  internalIp?: string[];
  externalIp?: string[];
}

type Settings = Record<string, string>;

/** What the flags name, and nothing else. Validating the command checks the values. */
export function patchFromFlags(flags: InstanceFlags): InstancePatch {
  const metadata = [
    ...(flags.metadata ?? []).map((text) => splitPair("--metadata", text)),
    ...(flags.removeMetadata ?? []).map((key) => [key, null]),
  ];
  const maps = {
    metadata,
    disks: attachments("--disk", flags.disk, ["mode", "autoDelete"], (source) => ({ source })),
    internalIPs: attachments("--internal-ip", flags.internalIp, ["autoDelete"], addressPatch),
    externalIPs: attachments("--external-ip", flags.externalIp, ["autoDelete"], addressPatch),
  };
  const state = Object.entries(maps).flatMap(([field, entries]) =>
    entries.length > 0 ? [[field, Object.fromEntries(entries)]] : [],
  );
  const { minimalAction, mostDisruptiveAllowedAction, onRemove } = flags;
  const preservedState = state.length > 0 ? Object.fromEntries(state) : undefined;
  return { preservedState, minimalAction, mostDisruptiveAllowedAction, onRemove };
}

/** An address has one form, so the other is removed. */
function addressPatch(value: string): object {
  const isLiteral = /^[\d.]+$/.test(value);
  return { ipAddress: isLiteral ? { literal: value, address: null } : { address: value, literal: null } };
}

function attachments(
  flag: string,
  texts: string[] = [],
  known: string[],
  fieldsOf: (value: string) => object,
): [string, object][] {
  const byName = new Map<string, object>();
  for (const text of texts) {
    const { name, value, settings } = parseAttachment(flag, text, known);
    byName.set(name, { ...byName.get(name), ...fieldsOf(value), ...settings });
  }
  return [...byName];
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

export function splitPair(flag: string, text: string): [string, string] {
  const at = text.indexOf("=");
  if (at < 1) throw new InputError(`${flag} has "${text}", but needs NAME=VALUE.`);
  return [text.slice(0, at), text.slice(at + 1)];
}

/** gcloud reads `a=1,b=2` as two items. Here it is one, since a value may have commas. */
export function commaWarnings(metadata: string[] = []): string[] {
  return metadata.flatMap((text) => {
    const [key, value] = splitPair("--metadata", text);
    const next = /,([\w-]+)=/.exec(value)?.[1];
    if (!next) return [];
    return `warning: ",${next}=" is part of the value of "${key}". To set several items, repeat --metadata.`;
  });
}
