import { groupKey } from "../../shared/manifest/group-id.ts";
import type { Sequenced } from "../../shared/model/commands.ts";
import type { Context } from "../context/context.ts";
import type { ExitCode } from "../errors/errors.ts";
import { type AllowDestroy, destroyable } from "../groups/allow-destroy.ts";
import type { WaitOptions } from "../groups/follow.ts";
import { type Sendable, submit } from "../groups/submit.ts";
import type { FileOptions } from "../input/files.ts";
import { loadManifests } from "../input/manifests.ts";

interface ApplyOptions extends WaitOptions, Sequenced, FileOptions {
  allowDestroy?: AllowDestroy;
  ignoreFreeze?: boolean;
}

export async function apply(context: Context, options: ApplyOptions): Promise<ExitCode> {
  const { manifests, pipelines } = await loadManifests(context, options);
  const groups = manifests.map((manifest) => groupKey(manifest.metadata));
  const mayDestroy = destroyable(options.allowDestroy, groups, context.options);
  const { sequence, sequenceName, resetSequence, ignoreFreeze } = options;
  const commands = manifests.map(
    (manifest): Sendable => ({
      type: "group.apply",
      manifest,
      allowDestroy: mayDestroy.has(groupKey(manifest.metadata)),
      ignoreFreeze,
      sequence,
      sequenceName,
      resetSequence,
    }),
  );
  for (const manifest of pipelines)
    commands.push({ type: "pipeline.apply", manifest, sequence, sequenceName, resetSequence });
  return submit(context, commands, options);
}
