import type { InstanceFacts, VmProperties } from "../../model/compute.ts";
import { namesOf } from "../../model/wording.ts";
import type { Compute } from "../ports.ts";

/** One list for each zone. Every VM has an entry, which is undefined if its instance does not exist. */
export async function readInstances(
  compute: Compute,
  project: string,
  vms: { name: string; zone?: string }[],
  properties?: VmProperties,
): Promise<Map<string, InstanceFacts | undefined>> {
  const zones = new Set(vms.flatMap(({ zone }) => zone || []));
  const lists = await Promise.all(
    [...zones].map((zone) =>
      compute.listInstances(project, zone, namesOf(vms.filter((vm) => vm.zone === zone)), properties),
    ),
  );
  const found = new Map(lists.flat().map((instance) => [instance.name, instance]));
  return new Map(vms.map(({ name }) => [name, found.get(name)]));
}
