import type { GroupId } from "./group-id.ts";
import { autoscalerFindings } from "./rules/autoscaler.ts";
import type { Finding } from "./rules/finding.ts";
import { instanceFindings } from "./rules/instances.ts";
import { locationFindings } from "./rules/location.ts";
import { managerFindings } from "./rules/manager.ts";
import { rolloutFindings } from "./rules/rollout.ts";
import { scheduleFindings } from "./rules/schedules.ts";
import { sizeFindings } from "./rules/size.ts";
import { statefulFindings } from "./rules/stateful.ts";
import type { Manifest, Problem, Spec } from "./types.ts";

/** Paths are relative to `spec`. */
export function specFindings(spec: Spec, group: GroupId): Finding[] {
  return [
    ...managerFindings(spec),
    ...locationFindings(spec, group),
    ...sizeFindings(spec, group),
    ...autoscalerFindings(spec),
    ...statefulFindings(spec),
    ...instanceFindings(spec, group),
    ...rolloutFindings(spec),
    ...scheduleFindings(spec, group),
  ];
}

/** What is wrong between the fields of a manifest that has passed the schema. */
export function ruleProblems({ metadata, spec }: Manifest): Problem[] {
  return specFindings(spec, metadata).map(({ path, message }) => ({ path: ["spec", ...path], message }));
}
