import * as z from "zod";
import { block, list } from "../manifest/blocks.ts";
import { groupKey } from "../manifest/group-id.ts";
import { parseGroupReference } from "../manifest/group-reference.ts";
import { duration, flag, matching, scalar, whole } from "../manifest/scalars.ts";
import { plainName } from "../manifest/schema/common.ts";
import { instancePatchesSchema, instancesSchema, removalMode } from "../manifest/schema/instances.ts";
import { manifestSchema } from "../manifest/schema/manifest.ts";
import { resourceName, template } from "../manifest/schema/references.ts";
import { releasable } from "../manifest/schema/template.ts";
import { SECOND } from "../time/duration.ts";
import type { Command, CommandOf } from "./commands.ts";

export const commandId = matching(
  /^[a-zA-Z0-9][-\w.:@+=/]{0,199}$/,
  "1 to 200 letters, digits and - _ . : @ + = /, starting with a letter or digit",
).meta({ type: ["string", "integer"], description: "Makes a repeat harmless. Default: the message id." });

export const commandGroup = scalar({
  wanted: "project/location/name, or a link to the group",
  read: (typed) => {
    const { project, location, name } = (typeof typed === "string" && parseGroupReference(typed)) || {};
    return project && location && name ? groupKey({ project, location, name }) : undefined;
  },
  editor: { type: "string" },
}).describe("project/location/name, or a link to the group.");

const group = commandGroup;
const option = (description: string) => flag.describe(description).optional();
const count = (description: string, min: number) => whole(min).describe(description).optional();

const allowDestroy = option("Allows this command to delete a group, a stateful VM, a disk or an address.");
const sequenced = {
  sequence: whole(0, Number.MAX_SAFE_INTEGER).describe("A build number. A lower one is refused.").optional(),
  sequenceName: plainName.describe("Compares the build number only with others of this name.").optional(),
  resetSequence: option("Forgets the sequence's highest build number first."),
};
const aboutRollout = { group, rollout: count("The revision that is meant. Refused once another has taken over.", 0) };

/** Built on first use, since a function meets only a few types. */
function command<Type extends Command["type"], Shape extends z.ZodRawShape>(type: Type, summary: string, shape: Shape) {
  const build = () => block({ type: z.literal(type).describe(summary), ...shape, id: commandId.optional() });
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
    names: list(resourceName).describe("VM names."),
    onRemove: removalMode.optional(),
    allowDestroy,
  }),
  "rollout.start": command("rollout.start", "Rolls out a template, or an image, a machine type or metadata.", {
    group,
    template: template.describe("An existing template: a name or a link.").optional(),
    ...releasable,
    ...sequenced,
    ignoreFreeze: option("Goes ahead during a freeze."),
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
  tick: command("tick", "Wakes the groups that are due. Cloud Scheduler sends it each minute.", {}),
};
