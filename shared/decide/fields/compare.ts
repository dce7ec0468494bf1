import { sameResource } from "../../manifest/links.ts";
import { serverDefault } from "../../manifest/server-defaults.ts";
import { isFields } from "../../manifest/values.ts";
import type { FieldChange } from "../../model/status.ts";
import { type Fields, isEntryMark, isWithin, valueAt } from "./paths.ts";

const USER_TEXT = /^(preservedState|manager\.allInstancesConfig\.properties)\.(metadata|labels)\.[^.]+$/;
const LINK = /\.(healthCheck|targetPools|zone|workloadPolicy|source|address)$/;
/** Defaults inside arrays, which have no paths of their own. */
const METRIC_DEFAULTS: Record<string, unknown> = {
  utilizationTargetType: "GAUGE",
  filter: "resource.type = gce_instance",
};

/** The fields of `root` that do not hold their wanted values. */
export function differences(wanted: Fields, root: unknown, zoneCount: number): FieldChange[] {
  const changes: FieldChange[] = [];
  for (const [path, to] of wanted) {
    const from = withoutCalculated(valueAt(root, path));
    if (!holds(path, to, from, zoneCount)) changes.push({ path, from, to: to ?? undefined });
  }
  // An entry comes into being with its first field, so it needs no change of its own.
  return changes.filter(
    ({ path, to }) => !isEntryMark(to) || !changes.some((other) => other.path !== path && isWithin(other.path, path)),
  );
}

export function withoutCalculated(value: unknown): unknown {
  if (!isFields(value) || !("calculated" in value)) return value;
  const { calculated: _calculated, ...given } = value;
  return given;
}

function holds(path: string, wanted: unknown, actual: unknown, zoneCount: number): boolean {
  if (USER_TEXT.test(path)) return (wanted ?? undefined) === actual;
  if (isEntryMark(wanted)) return actual !== undefined && !(Array.isArray(actual) && actual.length === 0);
  if (wanted === null) return actual === undefined || (!isFields(actual) && isBlank(actual));
  return sameValue(path, wanted, actual ?? serverDefault(path, zoneCount));
}

/** What Compute leaves out of an answer. */
function isBlank(value: unknown): boolean {
  return !value || (Array.isArray(value) && value.length === 0);
}

function sameValue(path: string, wanted: unknown, actual: unknown): boolean {
  if (wanted === actual) return true;
  if (wanted === undefined || actual === undefined) return isBlank(wanted ?? actual);
  if (Array.isArray(wanted) && Array.isArray(actual)) {
    const covers = (all: unknown[], some: unknown[]): boolean =>
      some.every((item) => all.some((other) => sameValue(path, item, other)));
    return covers(actual, wanted) && covers(wanted, actual);
  }
  if (isFields(wanted) && isFields(actual)) {
    return Object.keys({ ...wanted, ...actual }).every((key) =>
      sameValue(`${path}.${key}`, wanted[key] || METRIC_DEFAULTS[key], actual[key] || METRIC_DEFAULTS[key]),
    );
  }
  if (path.endsWith("autoscalingPolicy.mode")) return [wanted, actual].every((mode) => `${mode}`.startsWith("ONLY_"));
  return LINK.test(path) && sameResource(String(wanted), String(actual));
}
