import type { Vm } from "../../decide/group/vm.ts";
import { type GroupKey, groupId } from "../../manifest/group-id.ts";
import type { Probe } from "../../model/probes.ts";
import type { Compute } from "../ports.ts";
import { readInstances } from "./instances.ts";

export type Questions = [string, Probe[]][];

/**
 * Gives each `http` probe its VM's interfaces. They come only from the instance itself: a preserved address is a
 * publisher's text until Compute has given it to the VM. An instance that the pass has not read is read once.
 */
export function addresser(compute: Compute, group: GroupKey, vms: Vm[]): (questions: Questions) => Promise<Questions> {
  const known = new Map(vms.filter(({ inspected }) => inspected).map(({ name, interfaces }) => [name, interfaces]));
  const addressed = (probe: Probe): Probe =>
    probe.kind === "http" ? { ...probe, interfaces: known.get(probe.vm) } : probe;
  return async (questions) => {
    const called = new Set(
      questions.flatMap(([, probes]) => probes.flatMap((one) => (one.kind === "http" ? one.vm : []))),
    );
    const unread = vms.filter(({ name }) => called.has(name) && !known.has(name));
    const instances = await readInstances(compute, groupId(group).project, unread);
    for (const [name, instance] of instances) known.set(name, instance?.interfaces);
    return questions.map(([id, probes]) => [id, probes.map(addressed)]);
  };
}
