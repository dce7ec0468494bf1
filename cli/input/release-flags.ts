import type { Sequenced } from "../../shared/model/commands.ts";
import type { ReleasedValues } from "../../shared/model/member-commands.ts";
import type { Context } from "../context/context.ts";
import { InputError } from "../errors/errors.ts";
import { commaWarnings, splitPair } from "./instance-flags.ts";

export interface ReleaseFlags extends Sequenced {
  template?: string;
  image?: string;
  machineType?: string;
  metadata?: string[];
  ignoreFreeze?: boolean;
}

/** The fields that `rollout start` and `release start` share. */
export function releasedBy(
  { output }: Context,
  { template, image, machineType, metadata, sequence, sequenceName, resetSequence, ignoreFreeze }: ReleaseFlags,
): ReleasedValues & Sequenced & { ignoreFreeze?: boolean } {
  const hasValues = [image, machineType, metadata].some((value) => value !== undefined);
  if (template === undefined && !hasValues) {
    throw new InputError("Say what to release, with --image, --metadata, --machine-type or --template.");
  }
  if (template !== undefined && hasValues) {
    const fix = "To change a copy of that template, name it in spec.template.from.";
    throw new InputError(`--template cannot go with --image, --metadata or --machine-type. ${fix}`);
  }
  const items = metadata?.map((text) => splitPair("--metadata", text));
  for (const warning of commaWarnings(metadata)) output.note(warning, "yellow");
  const values = { template, image, machineType, metadata: items && Object.fromEntries(items) };
  return { ...values, sequence, sequenceName, resetSequence, ignoreFreeze };
}
