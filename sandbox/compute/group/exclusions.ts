import { invalid } from "../core/errors.ts";
import type { Ref } from "../core/links.ts";
import type { GroupSpec } from "./spec.ts";

// RFC 1035 allows capitals, and older groups have them.
const PORT_NAME = /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/i;
const BASE_NAME = /^[a-z](([-a-z0-9]{0,57})|([-a-z0-9]{0,51}-#{1,10}(\[[0-9]{1,10}\])?))$/;

export interface Settings {
  spec: GroupSpec;
  autoscaled: boolean;
}

type Breach = [broken: boolean, field: string, problem: string];

/** Throws the first rule that a change newly breaks. A group that is older than a rule keeps what it has. */
export function checkExclusions(ref: Ref, next: Settings, current?: Settings): void {
  const held = current ? breachesOf(ref, current).map(([, , problem]) => problem) : [];
  const [, field, problem] = breachesOf(ref, next).find(([, , text]) => !held.includes(text)) ?? [];
  if (problem) throw invalid(`resource.${field}`, problem);
  if (current && current.spec.targetSizePolicy.mode !== next.spec.targetSizePolicy.mode) {
    throw invalid("resource.targetSizePolicy.mode", "It cannot be changed after the group is created.");
  }
  const size = current?.spec.targetSize ?? 0;
  if (next.spec.targetSizePolicy.mode === "BULK" && size > 0 && next.spec.targetSize > size) {
    throw invalid("resource.targetSize", "A group in BULK mode can grow only from 0.");
  }
}

function breachesOf(ref: Ref, { spec, autoscaled }: Settings): Breach[] {
  const { updatePolicy, baseInstanceName, namedPorts = [] } = spec;
  const flexible = Object.keys(spec.instanceFlexibilityPolicy?.instanceSelections ?? {}).length > 0;
  const bulk = spec.targetSizePolicy.mode === "BULK";
  const even = spec.distributionPolicy?.targetShape === "EVEN";
  const pooled = spec.targetStoppedSize + spec.targetSuspendedSize > 0;
  const { fixed, percent } = updatePolicy.maxUnavailable;
  const rules: Breach[] = [
    [flexible && ref.kind === "zones", "instanceFlexibilityPolicy", "It applies only to regional groups."],
    [flexible && even, "instanceFlexibilityPolicy", "It is not supported with target shape EVEN."],
    [flexible && updatePolicy.type === "PROACTIVE", "instanceFlexibilityPolicy", "It needs opportunistic updates."],
    [flexible && pooled, "instanceFlexibilityPolicy", "It is not supported with a standby pool."],
    [bulk && autoscaled, "targetSizePolicy.mode", "BULK is not supported with autoscaling."],
    [bulk && even, "targetSizePolicy.mode", "BULK is not supported with target shape EVEN."],
    [bulk && pooled, "targetSizePolicy.mode", "BULK is not supported with a standby pool."],
    [bulk && spec.versions.length > 1, "targetSizePolicy.mode", "BULK is not supported with two versions."],
    [
      updatePolicy.minimalAction === "RESTART" && (fixed ?? percent) === 0,
      "updatePolicy.maxUnavailable",
      "It must be greater than 0 when minimalAction is RESTART.",
    ],
    [!BASE_NAME.test(baseInstanceName), "baseInstanceName", `'${baseInstanceName}'. Must match ${BASE_NAME.source}.`],
    ...namedPorts.map(({ name }): Breach => [!PORT_NAME.test(name), "namedPorts", `'${name}'. Must follow RFC 1035.`]),
  ];
  return rules.filter(([broken]) => broken);
}
