import type { GroupId } from "../group-id.ts";
import type { Manifest, Problem, Spec } from "../types.ts";
import { autoscalerFindings } from "./autoscaler.ts";
import { computeFindings } from "./compute.ts";
import { endpointFindings } from "./endpoints.ts";
import type { Finding } from "./finding.ts";
import { instanceFindings } from "./instances.ts";
import { locationFindings } from "./location.ts";
import { managerFindings } from "./manager.ts";
import { rolloutFindings } from "./rollout.ts";
import { scheduleFindings } from "./schedules.ts";
import { poolFindings, sizeFindings } from "./size.ts";
import { statefulFindings } from "./stateful.ts";
import { templateFindings } from "./template.ts";

/** Paths are relative to `spec`. */
export function specFindings(spec: Spec, group: GroupId): Finding[] {
  return [
    ...templateFindings(spec, group),
    ...managerFindings(spec),
    ...locationFindings(spec, group),
    ...sizeFindings(spec, group),
    ...autoscalerFindings(spec),
    ...statefulFindings(spec),
    ...instanceFindings(spec, group),
    ...rolloutFindings(spec),
    ...endpointFindings(spec),
    ...scheduleFindings(spec, group),
  ];
}

/** What Compute refuses of a group, whether the manifest names the fields, the group holds them or they are defaults. */
export function wholeGroupFindings(spec: Spec, group: GroupId): Finding[] {
  return [
    ...managerFindings(spec),
    ...locationFindings(spec, group),
    ...poolFindings(spec),
    ...autoscalerFindings(spec),
    ...statefulFindings(spec),
    ...computeFindings(spec, group),
  ];
}

/** What is wrong between the fields of a manifest that has passed the schema. */
export function ruleProblems({ metadata, spec }: Manifest): Problem[] {
  return specFindings(spec, metadata).map(({ path, message }) => ({ path: ["spec", ...path], message }));
}
