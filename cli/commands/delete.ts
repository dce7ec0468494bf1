import type { Context } from "../context/context.ts";
import { type ExitCode, InputError } from "../errors/errors.ts";
import { type AllowDestroy, destroyable } from "../groups/allow-destroy.ts";
import { findGroup } from "../groups/find-group.ts";
import type { WaitOptions } from "../groups/follow.ts";
import { submit } from "../groups/submit.ts";
import { findPipeline, namesPipeline } from "../pipelines/find-pipeline.ts";

interface DeleteOptions extends WaitOptions {
  orphan?: boolean;
  restore?: boolean;
  allowDestroy?: AllowDestroy;
}

export async function deleteGroup(
  context: Context,
  typed: string | undefined,
  options: DeleteOptions,
): Promise<ExitCode> {
  // In `delete --allow-destroy web`, the flag has taken the group's name.
  const [named] = typed === undefined && Array.isArray(options.allowDestroy) ? options.allowDestroy : [typed];
  if (named === undefined) throw new InputError("name the group to delete");
  const { orphan, restore } = options;
  if (namesPipeline(named)) {
    if (orphan || restore)
      throw new InputError("--orphan and --restore are for groups; deleting a pipeline changes none");
    const { backend, pipeline } = await findPipeline(context, named);
    return submit(context, [{ type: "pipeline.delete", pipeline }], options, backend);
  }
  const { backend, group } = await findGroup(context, named, { orOrphaned: restore });
  const allowDestroy = destroyable(options.allowDestroy, [group], context.options).has(group);
  return submit(context, [{ type: "group.delete", group, allowDestroy, orphan, restore }], options, backend);
}
