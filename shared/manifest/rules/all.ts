import type { GroupId } from "../group-id.ts";
import type { Manifest, Problem, Spec } from "../types.ts";
import { autoscalerFindings } from "./autoscaler.ts";
import type { Finding } from "./finding.ts";
import { instanceFindings } from "./instances.ts";
import { locationFindings } from "./location.ts";
import { managerFindings } from "./manager.ts";
import { rolloutFindings } from "./rollout.ts";
import { scheduleFindings } from "./schedules.ts";
import { sizeFindings } from "./size.ts";
import { statefulFindings } from "./stateful.ts";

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
