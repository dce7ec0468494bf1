import { fullUrl, resourcePath, sameResource } from "../../manifest/links.ts";
import type { FixedOrPercent, Spec } from "../../manifest/types.ts";
import type { Manager, Version } from "../../model/compute.ts";
import { sameJson } from "../../model/digest.ts";
import { isActive } from "../../model/rollout.ts";
import type { FieldChange } from "../../model/status.ts";
import { confirm, shouldClose } from "../fields/drift.ts";
import { isInitOnly } from "../fields/named.ts";
import { followStandIn, type Scale, withSendableSizes } from "../fields/percentages.ts";
import { isPaused, type Pass } from "../pass.ts";
import { versionsOf } from "./traits.ts";

/** The remainder comes first. A `name` is used only where the group has no version with that template. */
export type WantedVersions = Version[];

/** Not a path under `manager.`: versions are confirmed here, apart from the plain fields. */
export const CONFIRMED_AS = "versions";

export function leavesTemplateToOthers(spec: Spec): boolean {
  return !spec.manager || isInitOnly(spec, "manager.instanceTemplate") || isInitOnly(spec, "manager.versions");
}

export function manifestVersions({ record, group }: Pass): WantedVersions {
  return versionsOf(record.intent.spec.manager).map((version) => ({
    ...version,
    instanceTemplate: resourcePath("instanceTemplates", version.instanceTemplate, group),
  }));
}

/** What the group should run when no rollout is steering it; undefined if that is for others to say. */
export function steadyVersions(pass: Pass): WantedVersions | undefined {
  const { intent, stable, rollout } = pass.record;
  if (isActive(rollout) && !rollout.retreat && (rollout.strategy ?? "direct") === "direct") {
    return [{ instanceTemplate: rollout.template }];
  }
  if (leavesTemplateToOthers(intent.spec) && !isActive(rollout)) return undefined;
  return stable ? [{ name: stable.versionName, instanceTemplate: stable.template }] : manifestVersions(pass);
}

/** Any count will do for a percentage: `versionsChange` keeps it in step with the size. */
export function hasVersions(manager: Manager | undefined, wanted: WantedVersions): boolean {
  const actual = versionsOf(manager);
  return (
    actual.length === wanted.length &&
    wanted.every(({ instanceTemplate, targetSize }, index) => {
      const found = actual[index];
      const standsIn = targetSize?.percent !== undefined && found?.targetSize?.fixed !== undefined;
      const sameSize = standsIn || sameJson(sizeOf(found), sizeOf({ targetSize }));
      return sameSize && sameResource(found?.instanceTemplate, instanceTemplate);
    })
  );
}

export function versionsChange(
  pass: Pass,
  manager: Manager,
  wanted: WantedVersions,
  { steered, scale }: { steered: boolean; scale: Scale },
): FieldChange | undefined {
  const { intent } = pass.record;
  const actual = versionsOf(manager);
  const to = withSendableSizes(withNames(wanted, actual, intent.renamesVersions), scale);
  const [held, declared, due] = [actual, wanted, to].map((versions) => versions.map(sizeOf));
  const sized = sameJson(held, declared) || followStandIn(pass, CONFIRMED_AS, held, due) === "holds";
  const essence = wanted.map(({ instanceTemplate, targetSize }) => ({ instanceTemplate, targetSize }));
  const named = to.every(({ name }, index) => (name ?? "") === (actual[index]?.name ?? ""));
  if (hasVersions(manager, wanted) && sized && named) {
    delete intent.renamesVersions;
    confirm(pass, CONFIRMED_AS, essence);
    return undefined;
  }
  const change = { path: "manager.versions", from: actual.map(asSent), to };
  const close = shouldClose(pass, change, essence, CONFIRMED_AS);
  return close || (steered && !isPaused(pass.record)) ? change : undefined;
}

/** Renaming a version replaces its VMs, so a template keeps the name that it has in the group. */
export function withNames(wanted: WantedVersions, actual: Version[], rename = false): Version[] {
  const unclaimed = [...actual];
  const matches = wanted.map(({ instanceTemplate }) => {
    const index = unclaimed.findIndex((version) => sameResource(version.instanceTemplate, instanceTemplate));
    return index < 0 ? undefined : unclaimed.splice(index, 1)[0];
  });
  const taken = new Set(matches.map((match) => match?.name));
  return wanted.map((version, index) => {
    const match = matches[index];
    const offered = version.name && taken.has(version.name) ? undefined : version.name;
    const kept = match ? match.name : (offered ?? unclaimed.shift()?.name);
    return asSent({ ...version, name: rename ? version.name : kept });
  });
}

function sizeOf(version: Pick<Version, "targetSize"> | undefined): FixedOrPercent | null {
  const { fixed, percent } = version?.targetSize ?? {};
  if (fixed !== undefined) return { fixed };
  return percent === undefined ? null : { percent };
}

export function asSent({ name, instanceTemplate, targetSize }: Version): Version {
  const size = sizeOf({ targetSize });
  return { ...(name && { name }), instanceTemplate: fullUrl(instanceTemplate), ...(size && { targetSize: size }) };
}
