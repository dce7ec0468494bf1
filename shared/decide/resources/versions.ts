import { fullUrl, sameResource } from "../../manifest/links.ts";
import type { Manager, Version } from "../../model/compute.ts";
import { digest, sameJson } from "../../model/digest.ts";
import type { FieldChange } from "../../model/status.ts";
import { classify } from "../group/drift.ts";
import type { Facts } from "../group/facts.ts";
import { isPaused } from "../group/permissions.ts";
import { hasVersions, sizeOf, versionsOf, type WantedVersions } from "../group/versions.ts";
import { type Scale, type StandIns, standInAt, VERSIONS, withCounts } from "./percentages.ts";

export interface VersionsComparison {
  /** The change to make, if any. */
  changes: FieldChange[];
  drift: FieldChange[];
  confirmed?: string;
  standIns: StandIns;
  isInPlace: boolean;
}

/** A rollout that is `steering`, or has no steps, puts its versions back even where drift is only reported. */
export function compareVersions(
  facts: Facts,
  manager: Manager,
  wanted: WantedVersions | undefined,
  { steering, scale }: { steering: boolean; scale: Scale },
): VersionsComparison {
  const { record } = facts;
  const { confirmedVersions } = record.live.manager;
  if (!wanted) {
    const standIns = { [VERSIONS]: record.live.manager.standIns[VERSIONS] };
    return { changes: [], drift: [], confirmed: confirmedVersions, standIns, isInPlace: false };
  }
  const actual = versionsOf(manager);
  const to = withNames(wanted, actual, record.intent.renamesVersions);
  const change = { path: VERSIONS, from: actual.map(asSent), to };
  const unnamed = wanted.map(({ instanceTemplate, targetSize }) => ({ instanceTemplate, targetSize }));
  const counted = withCounts(facts, [change], scale).flatMap((one) => one.to as Version[]);
  const [held, declared, due] = [actual, wanted, counted].map((versions) => versions.map(sizeOf));
  const hasNames = to.every(({ name }, index) => (name ?? "") === (actual[index]?.name ?? ""));
  const matches = hasVersions(manager, wanted) && hasNames;
  const isAsDeclared = matches && sameJson(held, declared);
  const standIn =
    matches && !isAsDeclared
      ? standInAt(facts, VERSIONS, { held, due, wanted: unnamed, confirmed: confirmedVersions })
      : undefined;
  const standIns = { [VERSIONS]: standIn?.digest };

  if (isAsDeclared || standIn?.isDue) {
    return { changes: [], drift: [], confirmed: digest(unnamed), standIns, isInPlace: true };
  }
  const lastConfirmed = standIn ? undefined : confirmedVersions;
  const { drift, shouldFix, confirmed } = classify(record, change, lastConfirmed, unnamed);
  const isReleasing = steering || record.rollouts.current?.state === "direct";
  const changes = shouldFix || (isReleasing && !isPaused(record)) ? [change] : [];
  return { changes, drift, confirmed, standIns, isInPlace: false };
}

/** Renaming a version replaces its VMs, so a template keeps the name that it has in the group. */
export function withNames(wanted: WantedVersions, actual: Version[], rename = false): Version[] {
  const unclaimed = [...actual];
  const matches = wanted.map(({ instanceTemplate }) => {
    const index = unclaimed.findIndex((version) => sameResource(version.instanceTemplate, instanceTemplate));
    return index < 0 ? undefined : unclaimed.splice(index, 1)[0];
  });
  const taken = new Set(matches.map((match) => match?.name));
  const spare = unclaimed.filter(({ name }) => !name || !wanted.some((version) => version.name === name));
  return wanted.map((version, index) => {
    const match = matches[index];
    const offered = version.name && taken.has(version.name) ? undefined : version.name;
    const kept = match ? match.name : (offered ?? spare.shift()?.name);
    return asSent({ ...version, name: rename ? version.name : kept });
  });
}

export function asSent({ name, instanceTemplate, targetSize }: Version): Version {
  const size = sizeOf({ targetSize });
  return { ...(name && { name }), instanceTemplate: fullUrl(instanceTemplate), ...(size && { targetSize: size }) };
}
