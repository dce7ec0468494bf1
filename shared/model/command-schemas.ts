import * as z from "zod";
import { block, list } from "../manifest/blocks.ts";
import { parsePipelineReference, pipelineKey } from "../manifest/pipeline/key.ts";
import { pipelineSchema } from "../manifest/pipeline/schema.ts";
import { duration, flag, matching, scalar, text, whole } from "../manifest/scalars.ts";
import { plainName } from "../manifest/schema/common.ts";
import { instancePatchesSchema, instancesSchema, removalMode } from "../manifest/schema/instances.ts";
import { manifestSchema } from "../manifest/schema/manifest.ts";
import { groupReference, resourceName, template } from "../manifest/schema/references.ts";
import { releasable } from "../manifest/schema/template.ts";
import { SECOND } from "../time/duration.ts";
import type { Command, CommandOf } from "./commands.ts";
import { MAX_BY_LENGTH, MAX_NOTE_LENGTH } from "./journal.ts";

export const commandId = matching(
  /^[a-zA-Z0-9][-\w.:@+=/]{0,199}$/,
  "1 to 200 letters, digits and - _ . : @ + = /, starting with a letter or digit",
).meta({ type: ["string", "integer"], description: "Makes a repeat harmless. Default: the message id." });

export const commandPipeline = scalar({
  wanted: "project/name",
  read: (typed) => {
    const { project, name } = (typeof typed === "string" && parsePipelineReference(typed)) || {};
    return project && name ? pipelineKey({ project, name }) : undefined;
  },
  editor: { type: "string" },
}).describe("The pipeline, as project/name.");

const [group, pipeline] = [groupReference, commandPipeline];
const option = (description: string) => flag.describe(description).optional();
const count = (description: string, min: number) => whole(min).describe(description).optional();

const allowDestroy = option("Allows this command to delete a group, a stateful VM, a disk or an address.");
const names = list(resourceName).describe("VM names.");
const sequenced = {
  sequence: whole(0, Number.MAX_SAFE_INTEGER).describe("A build number. A lower one is refused.").optional(),
  sequenceName: plainName.describe("Compares the build number only with others of this name.").optional(),
  resetSequence: option("Forgets the sequence's highest build number first."),
};
const aboutRollout = { group, rollout: count("The revision that is meant. Refused once another has taken over.", 0) };
const aboutRelease = { pipeline, release: count("The release that is meant. Refused once another has taken over.", 1) };
const releasing = {
  template: template.describe("An existing template: a name or a link.").optional(),
  ...releasable,
  ...sequenced,
  ignoreFreeze: option("Goes ahead during a freeze."),
};

export const signature = {
  by: text(MAX_BY_LENGTH).describe("Who sends it, for the journal. Default: the message's attribute `by`.").optional(),
  note: text(MAX_NOTE_LENGTH).describe("Why, for the journal.").optional(),
};

/** Built on first use, since a function meets only a few types. */
function command<Type extends Command["type"], Shape extends z.ZodRawShape>(type: Type, summary: string, shape: Shape) {
  const build = () =>
    block({ type: z.literal(type).describe(summary), ...shape, id: commandId.optional(), ...signature });
  let schema: ReturnType<typeof build> | undefined;
  return () => {
    schema ??= build();
    return schema;
  };
}

export const COMMAND_SCHEMAS: { [Type in Command["type"]]: () => z.ZodType<CommandOf<Type>> } = {
  "group.apply": command("group.apply", "Creates or changes a group.", {
    manifest: manifestSchema.describe("The group's manifest."),
    allowDestroy,
    ignoreFreeze: option("Rolls the manifest's template out during a freeze."),
    ...sequenced,
  }),
  "group.delete": command("group.delete", "Deletes a group.", {
    group,
    allowDestroy,
    orphan: option("Forgets the group, and leaves it running."),
    restore: option("With orphan: first gives back what a schedule, an override or a rollout has borrowed."),
  }),
  "group.pause": command("group.pause", "Halts Drover's writes to a group.", { group }),
  "group.resume": command("group.resume", "Ends a pause.", {
    group,
    revert: option("Undoes outside changes that were made during the pause."),
  }),
  "instance.put": command("instance.put", "Creates or changes per-instance configs.", {
    group,
    instances: instancesSchema,
    allowDestroy,
  }),
  "instance.edit": command("instance.edit", "Changes single keys of per-instance configs, and leaves the rest.", {
    group,
    instances: instancePatchesSchema,
    allowDestroy,
  }),
  "instance.remove": command("instance.remove", "Removes per-instance configs.", {
    group,
    names,
    onRemove: removalMode.optional(),
    allowDestroy,
  }),
  "instance.restart": command("instance.restart", "Restarts the named VMs.", { group, names }),
  "instance.replace": command("instance.replace", "Makes the named VMs again, with what is preserved.", {
    group,
    names,
  }),
  "rollout.start": command("rollout.start", "Rolls out a template, or an image, a machine type or metadata.", {
    group,
    ...releasing,
  }),
  "rollout.promote": command("rollout.promote", "Releases the gate that is open.", {
    ...aboutRollout,
    full: option("Skips the remaining steps."),
    step: count("The gate that is meant, as a step number counted from 1.", 1),
  }),
  "rollout.pause": command("rollout.pause", "Halts a rollout and its clocks.", aboutRollout),
  "rollout.resume": command("rollout.resume", "Continues a paused rollout.", aboutRollout),
  "rollout.abort": command("rollout.abort", "Returns to the last healthy revision.", aboutRollout),
  "rollout.retry": command("rollout.retry", "Tries a failed, aborted or undone revision again.", aboutRollout),
  "rollout.undo": command("rollout.undo", "Returns to the revision before a finished rollout.", {
    ...aboutRollout,
    toRevision: count("The revision to return to.", 0),
  }),
  "rollout.restart": command("rollout.restart", "Restarts every VM.", { group }),
  "schedule.override": command("schedule.override", "Takes over the size for a while.", {
    group,
    size: count("An exact size.", 0),
    min: count("A minimum for the autoscaler.", 0),
    wake: option("Sets the schedules aside."),
    for: duration(SECOND).describe("How long the override lasts."),
  }),
  "schedule.clear": command("schedule.clear", "Ends an override.", { group }),
  "pipeline.apply": command("pipeline.apply", "Creates or changes a pipeline.", {
    manifest: pipelineSchema.describe("The pipeline's manifest."),
    ...sequenced,
  }),
  "pipeline.delete": command("pipeline.delete", "Deletes a pipeline, and leaves its groups as they are.", { pipeline }),
  "release.start": command("release.start", "Takes a template, or values for one, through a pipeline's stages.", {
    pipeline,
    ...releasing,
    replace: option("Takes over at once from the release that is running, and keeps each group's way back."),
  }),
  "release.promote": command("release.promote", "Approves the stage that is waiting.", {
    ...aboutRelease,
    stage: plainName.describe("The stage that is meant.").optional(),
  }),
  "release.pause": command("release.pause", "Halts a release and its groups' rollouts.", aboutRelease),
  "release.resume": command("release.resume", "Continues a release, or lets one go that waits.", aboutRelease),
  "release.abort": command("release.abort", "Takes back every group that an unfinished release moved.", aboutRelease),
  "release.undo": command("release.undo", "Takes back every group that the latest release moved.", aboutRelease),
  tick: command("tick", "Wakes the groups that are due. Cloud Scheduler sends it each minute.", {}),
};
