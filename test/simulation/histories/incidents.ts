import type { Upset } from "../../support/elections.ts";
import type { Subject } from "../subject.ts";
import type { Deed, Edit } from "./history.ts";
import type { Setting } from "./values.ts";

type FaultDeed = Extract<Deed, { fault: unknown }>["fault"];

/** Something goes wrong inside Compute Engine. In a calm history it befalls VMs, and never a call. */
export function drawFault({ dice, scale, forLastRelease }: Setting, isCalm: boolean): FaultDeed {
  const vm = dice.below(scale);
  const count = dice.between(1, 3);
  const toVms: [number, FaultDeed][] = [
    [4, { type: "crash-vm", vm, heal: dice.pick(["autohealing", "restart"]) }],
    [4, { type: "vm-health", vm, healthy: false }],
    [1, { type: "silence-metrics", vm }],
    [forLastRelease ? 0 : 3, { type: "health-signal-loss", seconds: dice.pick([30, 360, 1500]) }],
    [1, { type: "vm-quota", limit: dice.between(2, 6) }],
    [2, { type: "stock-out", ...dice.pick([{ zone: "us-central1-a" }, { zone: "us-central1-b" }, {}]) }],
    [1, { type: "odd-answers", betaLinks: true, projectNumbers: dice.chance(0.5), reorderZones: true }],
    [3, { type: "clear" }],
  ];
  const toCalls: [number, FaultDeed][] = [
    [2, { type: "operation-error", count }],
    [2, { type: "operation-vanishes", count, takesEffect: dice.chance(0.5) }],
    [1, { type: "no-effect", count }],
    [2, { type: "stale-read", count }],
    [2, { type: "api-error", count, method: dice.pick(["GET", "PATCH", "POST"]) }],
    [1, { type: "rate-quota", perMinute: dice.between(0, 30) }],
    [1, { type: "operation-quota", limit: 0 }],
    [forLastRelease ? 0 : 2, { type: "template-quota", limit: 0 }],
  ];
  return dice.weighted(isCalm ? toVms : [...toVms, ...toCalls]);
}

export function drawUpset({ dice }: Setting): Deed {
  const cluster = dice.pick<Upset>(["moves", "moves", "moves", "noLeader", "twoLeaders", "silent"]);
  return { cluster, minutes: dice.pick([1, 5, 30]) };
}

export function drawEdit({ dice, scale, named }: Setting, { asked: { spec }, record }: Subject): Edit {
  const isStateful = named.length > 0 || spec?.manager?.statefulPolicy !== undefined;
  const vm = dice.pick(named);
  return dice.weighted<Edit>([
    [1, { kind: "ports" }],
    [1, { kind: "autohealing" }],
    // Compute would choose which stateful VMs a smaller size destroys, and nothing could bring those back.
    [isStateful ? 0 : 5, { kind: "resize", size: dice.between(1, scale + 4) }],
    // What a group runs when Drover first sees it is adopted, and is no drift.
    [record?.rollouts.stable ? 2 : 0, { kind: "template" }],
    [spec?.autoscaler ? 2 : 0, { kind: "deleteAutoscaler" }],
    [spec?.autoscaler ? 3 : 0, { kind: "autoscalerOn" }],
    [vm ? 2 : 0, { kind: "config", vm }],
    [vm ? 2 : 0, { kind: "deleteVm", vm }],
  ]);
}
