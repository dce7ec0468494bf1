import { byUrgency } from "../../model/attention.ts";
import { causeOf } from "../../model/cause.ts";
import type { Happening } from "../../model/events.ts";
import type { Alarm, Outage } from "../../model/outage.ts";
import { countOf, listOf } from "../../model/wording.ts";
import { type Watched, watchDownVms } from "../group/down-vms.ts";
import type { Facts } from "../group/facts.ts";
import { describeDownVm, hasUnknownHealth, lacksCapacity } from "../group/vm.ts";

/** Where Drover's own work on the group stands. */
export interface Work {
  /** Given while it is under way: how long it may go without progress. */
  limitMs?: number;
  /** It has run out of time, which was announced with the VMs that it waits for. */
  isOverdue: boolean;
}

export interface OutageReport {
  outage?: Outage;
  events: Happening[];
  lookAgainAt: number[];
}

/** Whether VMs have stayed down. That is announced once, and once more if it spreads to half of the group. */
export function reportOutage(facts: Facts, work: Work): OutageReport {
  const watched = facts.record.intent.deletion ? [] : watchDownVms(facts, work.limitMs);
  if (watched.length === 0) return { events: [], lookAgainAt: [] };
  const last = facts.record.status.outage;
  const lasting = watched.filter((one) => one.lasting);
  // UNKNOWN is no data. But each VM in a repair loop passes through it, and that does not end an alarm.
  const isDown = ({ vm, relapsed }: Watched): boolean =>
    vm.ready ? relapsed === true : !hasUnknownHealth(vm) || last?.alarm !== undefined;
  const down = lasting.filter(isDown);
  const following = watched.filter((one) => !one.lasting && one.fell && !one.vm.ready && isDown(one));
  const alarm = down.length > 0 ? alarmFor(facts, [...down, ...following]) : undefined;

  const announced = lasting.length > 0 ? last?.announced : undefined;
  const isNews = alarm !== undefined && byUrgency(alarm.level, announced) < 0;
  const isTold = work.isOverdue && !down.some((one) => one.fell);
  const vms = Object.fromEntries(watched.map(({ vm, lookAgainAt: _at, ...one }) => [vm.name, one]));
  return {
    outage: { vms, alarm, announced: isNews ? alarm.level : announced },
    events: isNews && !isTold ? [{ type: "group.failed", ...causeOf(alarm) }] : [],
    lookAgainAt: [watched.reduce((soonest, { lookAgainAt }) => Math.min(soonest, lookAgainAt), Infinity)],
  };
}

function alarmFor({ vms }: Facts, down: Watched[]): Alarm {
  const size = vms.filter((vm) => vm.pool === "running").length;
  const worst = down.map(({ vm }) => vm).sort((a, b) => Number(!a.error) - Number(!b.error));
  const reason = worst.some(lacksCapacity) ? "NoCapacity" : worst[0]?.error ? "VmFailed" : "VmsDown";
  const each = worst.map((vm) => (vm.ready ? `${vm.name} keeps going down` : describeDownVm(vm)));
  const count = `${down.length} of ${countOf(size)} ${down.length === 1 ? "is" : "are"} down or unhealthy`;
  const message = `${count}: ${listOf(each, worst[0]?.error ? 1 : 3)}`;
  return { level: 2 * down.length >= size ? "critical" : "warning", reason, message };
}
