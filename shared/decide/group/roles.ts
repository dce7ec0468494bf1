import { nameOf } from "../../manifest/links.ts";
import { digest } from "../../model/digest.ts";
import type { Answer, Probe } from "../../model/probes.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import type { Role } from "../../model/status.ts";
import { endpointProbe, statusOf } from "../checks/endpoint.ts";
import type { Snapshot } from "./observed.ts";
import type { Vm } from "./vm.ts";

// What `disruption.leader.check` says of each VM. It is asked in every pass, so that no decision rests on an old answer.

type Asked = Pick<Snapshot, "vms" | "answers">;

const ROLE_BY_STATUS: Record<number, Role> = { 200: "leader", 503: "follower" };

function roleQuestion(name: string): string {
  return `role/${name}`;
}

export function roleProbes({ intent, group }: ReadonlyRecord, vms: Vm[]): [string, Probe[]][] {
  const check = intent.spec.disruption?.leader?.check;
  if (!check || intent.deletion) return [];
  return vms
    .filter((vm) => vm.pool === "running" && vm.status === "RUNNING")
    .map(({ name, template }) => {
      const id = digest([group, name, "leader"]);
      const probe = endpointProbe(check, name, {
        id,
        group,
        template: nameOf(template),
        instances: [name],
        phase: "leader",
      });
      return [roleQuestion(name), [probe]];
    });
}

export function roleAnswer({ answers }: Asked, { name }: { name: string }): Answer | undefined {
  return answers[roleQuestion(name)]?.[0];
}

/** Undefined if the VM was not asked. */
export function roleOf(asked: Asked, vm: { name: string }): Role | undefined {
  const answer = roleAnswer(asked, vm);
  return answer && (ROLE_BY_STATUS[statusOf(answer) ?? 0] ?? "unknown");
}

export function leadersOf(asked: Asked): Vm[] {
  return asked.vms.filter((vm) => roleOf(asked, vm) === "leader");
}

/** It leads, and no other VM says the same. */
export function leadsAlone(asked: Asked, vm: Vm): boolean {
  return roleOf(asked, vm) === "leader" && leadersOf(asked).length === 1;
}

/** Those that led at the last pass. */
export function earlierLeaders({ status }: ReadonlyRecord): string[] {
  return status.instances.filter(({ role }) => role === "leader").map(({ name }) => name);
}

/** The last pass saw these VMs, each as ready as it is now and in the same role. */
export function isAsLastSeen({ status }: ReadonlyRecord, asked: Asked): boolean {
  const seen = new Map(status.instances.map((vm) => [vm.name, vm]));
  const isSame = (vm: Vm): boolean =>
    seen.get(vm.name)?.ready === vm.ready && seen.get(vm.name)?.role === roleOf(asked, vm);
  return seen.size === asked.vms.length && asked.vms.every(isSame);
}

/** The same VMs, with whoever leads at the end. A plan asks nobody, so it goes by the last pass. */
export function withLeaderLast<Item>(
  facts: Asked & { record: ReadonlyRecord },
  items: Item[],
  name: (item: Item) => string,
): Item[] {
  if (!facts.record.intent.spec.disruption?.leader) return items;
  const earlier = earlierLeaders(facts.record);
  const leads = (item: Item): boolean => {
    const role = roleOf(facts, { name: name(item) });
    return role ? role === "leader" : earlier.includes(name(item));
  };
  return items.toSorted((a, b) => Number(leads(a)) - Number(leads(b)));
}
