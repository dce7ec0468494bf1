import { groupId } from "../../manifest/group-id.ts";
import { nameOf, resourcePath, sameResource } from "../../manifest/links.ts";
import type { Spec } from "../../manifest/types.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import type { TemplateCopy } from "../../model/releases.ts";
import type { Obstacle } from "../../model/status.ts";
import type { Facts } from "./facts.ts";

// A copy is a template that Drover makes for a release.

/** The manifest gives the group one template, so that releases can replace it. */
export function namesOneTemplate({ manager, template }: DeepReadonly<Spec>): boolean {
  return template !== undefined || manager?.instanceTemplate !== undefined;
}

export function copyAt(
  { copies }: ReadonlyRecord,
  template: string | undefined,
): DeepReadonly<TemplateCopy> | undefined {
  return copies && Object.entries(copies).find(([path]) => sameResource(path, template))?.[1];
}

export function baseInManifest({ intent: { spec }, group }: ReadonlyRecord): string | undefined {
  return spec.template && resourcePath("instanceTemplates", spec.template.from, groupId(group));
}

export function namedInManifest({ intent: { spec }, group }: ReadonlyRecord): string | undefined {
  const named = spec.manager?.instanceTemplate;
  return named && resourcePath("instanceTemplates", named, groupId(group));
}

/** The template itself, unless it is a copy: then the one that its line of copies began with. */
export function originOf(record: ReadonlyRecord, template: string): string {
  return copyAt(record, template)?.origin ?? template;
}

/** Why the template cannot be used yet. Undefined unless it is a copy that is still to be made. */
export function whileUnmade({ record, unmade = {}, group }: Facts, template: string): Obstacle | undefined {
  const [path, state] = Object.entries(unmade).find(([one]) => sameResource(one, template)) ?? [];
  if (!path || !state) return undefined;
  if ("reason" in state) return { kind: "failure", ...state };
  const { setback } = copyAt(record, path) ?? {};
  if (setback?.method !== "insertTemplate") {
    return { kind: "wait", reason: "MakingTemplate", message: `making template ${nameOf(path)}` };
  }
  const fix = `delete templates that nothing uses in ${group.project}, or raise the quota; Drover keeps trying`;
  const message = `the quota of instance templates is full, so ${nameOf(path)} cannot be made; ${fix}`;
  return { kind: "hold", reason: "TemplateQuota", message: `${message}. Compute said: ${setback.message}` };
}
