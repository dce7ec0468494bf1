import type { Context } from "../context/context.ts";
import { type ExitCode, InputError } from "../errors/errors.ts";
import { findGroup } from "../groups/find-group.ts";
import type { WaitOptions } from "../groups/follow.ts";
import { submit } from "../groups/submit.ts";

interface OverrideOptions extends WaitOptions {
  size?: number;
  min?: number;
  wake?: boolean;
  for: string;
}

export async function override(context: Context, typed: string, options: OverrideOptions): Promise<ExitCode> {
  const { size, min, wake } = options;
  if ((size ?? min ?? wake) === undefined) throw new InputError("give one of --size, --min and --wake");
  const { backend, group } = await findGroup(context, typed);
  return submit(context, [{ type: "schedule.override", group, size, min, wake, for: options.for }], options, backend);
}

export async function clear(context: Context, typed: string, options: WaitOptions): Promise<ExitCode> {
  const { backend, group } = await findGroup(context, typed);
  return submit(context, [{ type: "schedule.clear", group }], options, backend);
}
