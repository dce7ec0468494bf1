import { type GroupId, isZone } from "../group-id.ts";
import { MAX_GROUP_SIZE } from "../limits.ts";
import type { Path } from "../problems.ts";
import type { Spec } from "../types.ts";
import { placesInStandby } from "./compute.ts";
import type { Findings } from "./finding.ts";
import { NEEDS_REPAIRS, repairsAreOff } from "./manager.ts";

const TARGET_SIZE = ["manager", "targetSize"];
const POOLS = ["targetStoppedSize", "targetSuspendedSize"] as const;

export function* sizeFindings(spec: Spec, { location }: GroupId): Findings {
  const { manager } = spec;
  const configs = Object.keys(spec.instances ?? {}).length;
  if (manager?.targetSize !== undefined && manager.targetSize < configs) {
    const message = `is ${manager.targetSize}, but it counts the ${configs} VMs under instances too; raise it to ${configs} or remove it`;
    yield { path: TARGET_SIZE, message };
  }
  yield* poolFindings(spec);

  for (const [path, size] of sizesAskedFor(spec, configs)) {
    yield* ceilingFindings(size, path, location, manager?.listManagedInstancesResults);
  }
}

export function* poolFindings({ manager }: Spec): Findings {
  for (const pool of POOLS) {
    if (manager?.[pool] && repairsAreOff(manager)) yield { path: ["manager", pool], message: NEEDS_REPAIRS };
  }
}

/** The engine turns paging on when a size needs it, so only an explicit PAGELESS lowers the ceiling. */
export function* ceilingFindings(
  size: number | undefined,
  path: Path,
  location: string,
  listing: "PAGELESS" | "PAGINATED" = "PAGINATED",
): Findings {
  const kind = isZone(location) ? "zonal" : "regional";
  const ceiling = MAX_GROUP_SIZE[kind][listing];
  if (size === undefined || size <= ceiling) return;
  const condition = listing === "PAGELESS" ? " while listManagedInstancesResults is PAGELESS" : "";
  yield { path, message: `makes ${size} VMs, but a ${kind} group holds at most ${ceiling}${condition}` };
}

function* sizesAskedFor({ manager, autoscaler, schedules }: Spec, configs: number): Generator<[Path, number?]> {
  const pooled = placesInStandby(manager);
  if (manager?.targetSize !== undefined) yield [TARGET_SIZE, manager.targetSize + pooled];
  else yield [configs > 0 ? ["instances"] : ["manager"], configs + pooled];

  yield [["autoscaler", "autoscalingPolicy", "minNumReplicas"], autoscaler?.autoscalingPolicy.minNumReplicas];
  for (const [index, { size, min }] of (schedules ?? []).entries()) {
    yield [["schedules", index, "size"], size];
    yield [["schedules", index, "min"], min];
  }
}
