import { resourcePath, sameResource } from "../../manifest/links.ts";
import type { FixedOrPercent, Spec } from "../../manifest/types.ts";
import type { Manager, Version } from "../../model/compute.ts";
import { sameJson } from "../../model/digest.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import { isActive } from "../../model/rollout-state.ts";
import { isInitOnly } from "../fields/named.ts";
import type { Facts } from "./facts.ts";
import type { Vm } from "./vm.ts";

/** The remainder comes first. A `name` is used only where the group has no version with that template. */
export type WantedVersions = Version[];

/** The version that takes the remainder comes first. */
export function versionsOf(
  manager: { versions?: readonly Version[]; instanceTemplate?: string } | undefined,
): Version[] {
  const legacy = manager?.instanceTemplate ? [{ instanceTemplate: manager.instanceTemplate }] : [];
  const isSized = ({ targetSize }: Version): number => Number((targetSize?.fixed ?? targetSize?.percent) !== undefined);
  return (manager?.versions ?? legacy).toSorted((a: Version, b: Version) => isSized(a) - isSized(b));
}

export function offersTemplate(manager: Manager | undefined, template: string | undefined): boolean {
  return versionsOf(manager).some(({ instanceTemplate }) => sameResource(instanceTemplate, template));
}

export function leavesTemplateToOthers(spec: DeepReadonly<Spec>): boolean {
  return !spec.manager || isInitOnly(spec, "manager.instanceTemplate") || isInitOnly(spec, "manager.versions");
}

export function manifestVersions({ record, group }: Facts): WantedVersions {
  const { spec, releases } = record.intent;
  // Until the manifest's template has a name, its base stands in for it in the rules between fields.
  const own = spec.template && { instanceTemplate: releases?.manifestTemplate ?? spec.template.from };
  return versionsOf(own ?? spec.manager).map((version) => ({
    ...version,
    instanceTemplate: resourcePath("instanceTemplates", version.instanceTemplate, group),
  }));
}

/** What the group should run when no rollout is steering it; undefined if that is for others to say. */
export function steadyVersions(facts: Facts): WantedVersions | undefined {
  const { intent, rollouts } = facts.record;
  const { current, stable } = rollouts;
  if (current?.state === "pending" || current?.state === "direct") return [{ instanceTemplate: current.template }];
  if (leavesTemplateToOthers(intent.spec) && !isActive(current)) return undefined;
  if (!stable && intent.spec.template) return undefined;
  return stable ? [{ name: stable.versionName, instanceTemplate: stable.template }] : manifestVersions(facts);
}

export function sizeOf(version: Pick<Version, "targetSize"> | undefined): FixedOrPercent | null {
  const { fixed, percent } = version?.targetSize ?? {};
  if (fixed !== undefined) return { fixed };
  return percent === undefined ? null : { percent };
}

/** Any count will do for a percentage: `compareVersions` keeps it in step with the size. */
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

export function hasOnlyTemplate(manager: Manager | undefined, instanceTemplate: string): boolean {
  return hasVersions(manager, [{ instanceTemplate }]);
}

/** Any update of this VM would also move it to the group's template. */
export function hasPendingTemplate(facts: Facts, vm: Vm): boolean {
  const versions = steadyVersions(facts) ?? versionsOf(facts.manager);
  return !versions.some((version) => sameResource(version.instanceTemplate, vm.template));
}

/** The group still has the VM's version, under the same name. */
export function isOnVersion(manager: Manager | undefined, { intended, versionName }: Vm): boolean {
  return versionsOf(manager).some(
    ({ name = "", instanceTemplate }) => name === versionName && sameResource(instanceTemplate, intended),
  );
}

/** One of two versions lacks its share, so an update may move a VM from the other. */
export function hasPendingSplit(manager: Manager | undefined): boolean {
  return versionsOf(manager).length > 1 && manager?.status?.versionTarget?.isReached === false;
}

/** Whether a new or updated VM would get the template that is meant for it. */
export function templateIsInPlace(facts: Facts): boolean {
  const versions = steadyVersions(facts);
  return !versions || hasVersions(facts.manager, versions);
}
