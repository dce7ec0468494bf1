import type { Context } from "../context/context.ts";
import { type ExitCode, InputError } from "../errors/errors.ts";
import { findTargets, sendToEach, type TargetOptions } from "../groups/targets.ts";

interface OverrideOptions extends TargetOptions {
  size?: number;
  min?: number;
  wake?: boolean;
  for: string;
}

export async function override(
  context: Context,
  typed: string | undefined,
  options: OverrideOptions,
): Promise<ExitCode> {
  const { size, min, wake } = options;
  if ((size ?? min ?? wake) === undefined) throw new InputError("give one of --size, --min and --wake");
  const targets = await findTargets(context, typed, options);
  return sendToEach(context, targets, options, ({ group }) => ({
    type: "schedule.override",
    group,
    size,
    min,
    wake,
    for: options.for,
  }));
}

export async function clear(context: Context, typed: string | undefined, options: TargetOptions): Promise<ExitCode> {
  const targets = await findTargets(context, typed, options);
  return sendToEach(context, targets, options, ({ group }) => ({ type: "schedule.clear", group }));
}
