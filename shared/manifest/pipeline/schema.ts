import type * as z from "zod";
import { block, list } from "../blocks.ts";
import { GROUP_PATTERN } from "../group-pattern.ts";
import { show } from "../problems.ts";
import { choice, duration, flag, matching, scalar, shareOf } from "../scalars.ts";
import { plainName } from "../schema/common.ts";
import { apiVersion, documentOf, labels } from "../schema/document.ts";
import { groupReference, projectId, resourceName } from "../schema/references.ts";
import { readSelector, SELECTOR_RULE } from "../selector.ts";
import type { PipelineManifest, StageSpec } from "./types.ts";

const MAX_SELECTOR_LENGTH = 2000;

const isShortText = (typed: unknown): typed is string =>
  typeof typed === "string" && typed.length <= MAX_SELECTOR_LENGTH;

const selector = scalar({
  wanted: `text such as "app=web,env=prod", of at most ${MAX_SELECTOR_LENGTH} characters`,
  read: (typed) => (isShortText(typed) && "selects" in readSelector(typed) ? typed.trim() : undefined),
  explain(typed) {
    const read = isShortText(typed) ? readSelector(typed) : undefined;
    return read && "badTerm" in read ? `has ${show(read.badTerm)}, but ${SELECTOR_RULE}` : undefined;
  },
  editor: { type: "string" },
});

const stage: z.ZodType<StageSpec> = block({
  name: plainName.describe("Names the stage in status."),
  selector: selector.describe("The groups with these labels: key=value, key!=value, key or !key.").optional(),
  groups: list(groupReference).describe("In place of a selector: these groups, in this order.").optional(),
  approve: flag.describe("Holds for `drover release promote` before the stage begins.").optional(),
  wake: flag.describe("Wakes a sleeping group for the stage and its soak.").optional(),
  maxParallel: shareOf("groups").describe("Groups that roll out at once: a count or a share. Default 1.").optional(),
  soak: duration(0).describe("How long every group must stay well once all have the release.").optional(),
});

const pattern = matching(GROUP_PATTERN, "a pattern of project/location/name, such as shop-prod/*/web-*");

export const pipelineSchema: z.ZodType<PipelineManifest> = documentOf({
  apiVersion,
  kind: choice("Pipeline").describe("An order in which groups take a release."),
  metadata: block({
    name: resourceName.describe("The pipeline's name."),
    project: projectId.describe("The id of a project that Drover manages. The groups may be in others."),
    labels: labels.describe("For selecting pipelines in Drover.").optional(),
  }).describe("Which pipeline this is."),
  spec: block({
    stages: list(stage).describe("In order. A group belongs to the first that selects it."),
    members: list(pattern).describe("Bounds the groups that the stages may reach.").optional(),
    onFailure: choice("rollback", "stop")
      .describe("Whether every group that a failed release moved goes back. Default rollback.")
      .optional(),
  }).describe("The stages that a release goes through."),
});
