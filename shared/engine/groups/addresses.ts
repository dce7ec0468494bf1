import type { Vm } from "../../decide/group/vm.ts";
import { type GroupKey, groupId } from "../../manifest/group-id.ts";
import type { Probe } from "../../model/probes.ts";
import type { Compute } from "../ports.ts";

type Questions = [string, Probe[]][];

/**
 * Gives each `http` probe its VM's interfaces. They come only from the instance itself: a preserved address is a
 * publisher's text until Compute has given it to the VM. Instances that the pass has not read cost one list for each zone.
 */
export async function withAddresses(
  compute: Compute,
  group: GroupKey,
  vms: Vm[],
  questions: Questions,
): Promise<Questions> {
  const names = new Set(
    questions.flatMap(([, probes]) => probes.flatMap((one) => (one.kind === "http" ? one.vm : []))),
  );
  const called = vms.filter(({ name }) => names.has(name));
  const unread = called.filter(({ inspected }) => !inspected);
  const lists = [...new Set(unread.map(({ zone }) => zone))].map((zone) => {
    const inZone = unread.filter((vm) => vm.zone === zone).map(({ name }) => name);
    return compute.listInstances(groupId(group).project, zone, inZone);
  });
  const found = new Map(
    [...called, ...(await Promise.all(lists)).flat()].map(({ name, interfaces }) => [name, interfaces]),
  );
  const addressed = (probe: Probe): Probe =>
    probe.kind === "http" ? { ...probe, interfaces: found.get(probe.vm) } : probe;
  return questions.map(([id, probes]) => [id, probes.map(addressed)]);
}
