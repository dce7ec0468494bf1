import pMap from "p-map";
import { type GroupKey, groupId } from "../../shared/manifest/group-id.ts";
import { departureOf } from "../../shared/model/intent.ts";
import { FLEET_CONCURRENCY } from "../backend/concurrency.ts";
import type { Context } from "../context/context.ts";
import { CliError } from "../errors/errors.ts";
import { listGroups, loadRecord } from "./find-group.ts";

/** The groups that match and are not among `listed`, in every deployment that one of those belongs to. */
export async function unlistedGroups(
  context: Context,
  listed: GroupKey[],
  selects: (labels: Record<string, string>) => boolean,
): Promise<GroupKey[]> {
  const backends = new Set(await Promise.all(listed.map((group) => context.backend(groupId(group).project))));
  const known = new Set(listed);
  const found = await pMap(backends, async (backend) => {
    const managed = await listGroups(backend, context.options).catch((error) => {
      if (error instanceof CliError && error.reason === "NotDeployed") return [];
      throw error;
    });
    const others = managed.filter((group) => !known.has(group));
    const records = await pMap(others, (group) => loadRecord(backend, group), FLEET_CONCURRENCY);
    return records.flatMap((one) =>
      one && !departureOf(one.intent) && selects(one.intent.labels ?? {}) ? one.group : [],
    );
  });
  return [...new Set(found.flat())].sort();
}
