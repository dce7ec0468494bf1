import { DROVER_PRINCIPAL } from "../../sandbox/apis/google-apis.ts";
import type { Answer } from "../../sandbox/compute/core/types.ts";
import { copy } from "../../sandbox/memory/copy.ts";
import { seededUuid } from "../../sandbox/uuid.ts";
import type { Log, Messenger, Ports, Store } from "../../shared/engine/ports.ts";
import type { CallVm } from "../../shared/google/http/call-vm.ts";
import type { ApiRequest, Transport } from "../../shared/google/http/transport.ts";
import type { OpenPrometheus } from "../../shared/google/probes/prometheus.ts";
import { TOPICS } from "../../shared/model/commands.ts";
import { canonicalJson } from "../../shared/model/digest.ts";
import type { WebhookBody } from "../../shared/model/probes.ts";
import { MINUTE, SECOND } from "../../shared/time/duration.ts";
import { answerVm, answerWebhook, questionIn, VM_ACCESS } from "./endpoints.ts";
import type { Invocation } from "./invocation.ts";
import type { Release } from "./releases.ts";
import type { Run } from "./run.ts";

const SETTINGS = {
  projects: "any" as const,
  webhookHosts: ["ops.example.com"],
  vmAccess: VM_ACCESS,
  callsPerMinute: 1500,
};

const REFUSALS = [
  { status: 403, reason: "rateLimitExceeded" },
  { status: 429, reason: "rateLimitExceeded" },
  { status: 400, reason: "resourceNotReady" },
  { status: 500, reason: "backendError" },
  { status: 503, reason: "backendError" },
];

/** A release's adapters and store, as one invocation sees them while faults are injected. */
export function faultyPorts(run: Run, invocation: Invocation, release: Release): Ports {
  const transport = faultyTransport(run, invocation);
  const ask = <Reply>(label: string, { group, phase, instances }: WebhookBody, answer: () => Reply): Promise<Reply> =>
    invocation.call(label, answer, { hasDeadline: true }).catch((error: unknown) => {
      if (phase === "leader") for (const vm of instances) invocation.looks.get(group)?.unheard.add(vm);
      throw error;
    });
  const postWebhook = (url: string, body: unknown): Promise<number> =>
    ask(url, body as WebhookBody, () => answerWebhook(run, invocation, url, body as WebhookBody));
  const callVm: CallVm = (request) =>
    ask(request.address, questionIn(request), () => answerVm(run, invocation, request));
  // A check's own server is the simulator's too, with the same faults.
  const openPrometheus: OpenPrometheus = (base) => (request) =>
    transport({ ...request, path: new URL(request.path, base).pathname });
  const log: Log["warn"] = (_fields, message) => run.trace(() => `${invocation.name} logs: ${message}`);
  const clockError = run.dice.between(-run.faultRates.clockErrorMs, run.faultRates.clockErrorMs);
  return {
    compute: release.computeAdapter(transport),
    prober: release.proberAdapter({ transport, postWebhook, openPrometheus, callVm, ...SETTINGS }),
    store: faultyStore(run, invocation, release),
    messenger: faultyMessenger(run, invocation),
    log: { info: () => {}, warn: log, error: log },
    settings: SETTINGS,
    now: () => run.scheduler.now + clockError,
    newUuid: () => seededUuid(run.dice),
  };
}

export function isMutation({ service, method, path }: ApiRequest): boolean {
  return service === "compute" && method !== "GET" && !/\/(list\w+|getHealth)$/.test(path);
}

function faultyTransport(run: Run, invocation: Invocation): Transport {
  const { dice } = run;

  function carryOut(request: ApiRequest): Answer {
    run.checker.arriving?.(invocation, request);
    const answer = run.apis.answer({ ...request, principal: DROVER_PRINCIPAL });
    run.checker.replied?.(invocation, request, answer);
    return answer;
  }

  function land(request: ApiRequest): Answer {
    run.transcript.note("call", request);
    if (request.query?.filter?.includes("clientOperationId") && dice.chance(run.faultRates.missedOperation)) {
      invocation.fault("missed operation", request.query.filter);
      return { status: 200, body: {} };
    }
    if (isMutation(request) && dice.chance(run.faultRates.lostReply)) {
      carryOut(request);
      invocation.fault("lost reply", request.path);
      return { status: 503, body: { error: { message: "Try again.", errors: [{ reason: "backendError" }] } } };
    }
    const refusal = dice.chance(run.faultRates.computeError) ? dice.pick(REFUSALS) : undefined;
    if (!refusal) return carryOut(request);
    // Only a server error leaves it open whether the call took effect.
    const takesEffect = refusal.status >= 500 && dice.chance(0.5);
    if (takesEffect) carryOut(request);
    invocation.fault(`${refusal.reason} ${takesEffect ? "after" : "before"} effect`, request.path);
    const error = { message: "Try again.", errors: [{ reason: refusal.reason }] };
    return { status: refusal.status, body: { error } };
  }

  return (request) => {
    const sent = { ...request, body: copy(request.body) };
    const extraRisk = isMutation(sent) ? run.faultRates.aroundMutation : 0;
    return invocation.call(`${sent.method} ${sent.path}`, () => land(sent), {
      hasDeadline: true,
      extraRisk,
      isMutation: isMutation(sent),
    });
  };
}

function faultyStore(run: Run, invocation: Invocation, release: Release): Store {
  const { dice, transcript } = run;
  const store = release.storeOn(run.database);
  return {
    pipelines: store.pipelines && faultyPipelines(run, invocation, store.pipelines),
    packedBytes: store.packedBytes,
    load: (group) => invocation.call("load", () => store.load(group)),
    getReceipt: (topic, id) => invocation.call("getReceipt", () => store.getReceipt(topic, id)),
    addReceipt: (receipt, entries) =>
      invocation.call("addReceipt", async () => {
        const isNew = await store.addReceipt(receipt, entries);
        if (isNew) run.checker.receiptWritten(invocation, receipt);
        if (isNew) transcript.note("receipt", receipt);
        return isNew;
      }),
    readJournal: store.readJournal,
    listGroups: store.listGroups,
    summaries: (project) => invocation.call("summaries", () => store.summaries(project)),
    due: (now) => invocation.call("due", () => store.due(now)),
    countDue: (quota, now) => invocation.call("countDue", () => store.countDue(quota, now)),
    getHeartbeat: () => invocation.call("getHeartbeat", () => store.getHeartbeat()),
    setHeartbeat: (heartbeat) => invocation.call("setHeartbeat", () => store.setHeartbeat(heartbeat)),

    save(written, expected, receipt, entries) {
      const record = release.asToday(written);
      const commit = async (): Promise<string | undefined> => {
        if (dice.chance(run.faultRates.writeConflict)) {
          invocation.fault("write conflict", record.group);
          return undefined;
        }
        const version = await store.save(written, expected, receipt, entries);
        if (version !== undefined) {
          run.checker.saved(invocation, record, receipt);
          transcript.saved(record);
          if (receipt) transcript.note("receipt", receipt);
        }
        const isAboutToSend =
          version !== undefined && record.calls.action && !record.calls.action.operation && !record.calls.action.error;
        if (isAboutToSend && dice.chance(run.faultRates.stalledSender)) {
          const ms = dice.between(10 * SECOND, 5 * MINUTE);
          invocation.fault("stall", `${Math.round(ms / SECOND)}s before sending`);
          await run.scheduler.sleep(ms);
        }
        return version;
      };
      return invocation.call("save", commit, { extraRisk: record.calls.action ? run.faultRates.aroundMutation : 0 });
    },
  };
}

function faultyPipelines(run: Run, invocation: Invocation, pipelines: Store["pipelines"]): Store["pipelines"] {
  return {
    load: (pipeline) => invocation.call("load pipeline", () => pipelines.load(pipeline)),
    summaries: () => invocation.call("pipelines", () => pipelines.summaries()),
    // With none stored there is nothing for a fault to hide, and the dice fall as they would without pipelines.
    due: async (now) =>
      (await pipelines.summaries()).length === 0 ? [] : invocation.call("due pipelines", () => pipelines.due(now)),
    save(record, expected, receipt, entries) {
      const commit = async (): Promise<string | undefined> => {
        if (run.dice.chance(run.faultRates.writeConflict)) {
          invocation.fault("write conflict", record.pipeline);
          return undefined;
        }
        const version = await pipelines.save(record, expected, receipt, entries);
        if (version !== undefined) run.checker.savedPipeline(invocation, record, receipt);
        return version;
      };
      // Its commands are sent just after this, so a crash here falls between its record and its groups'.
      return invocation.call("save pipeline", commit, { extraRisk: run.faultRates.aroundMutation });
    },
  };
}

function faultyMessenger(run: Run, invocation: Invocation): Messenger {
  return {
    wake: (wakeups) =>
      invocation.call("wake", () => {
        run.transcript.note("wake", wakeups);
        for (const wakeup of wakeups) run.publish(TOPICS.wakeups, wakeup);
      }),
    wakeAt: (at, wakeup) =>
      invocation.call("wakeAt", () => {
        run.transcript.note("timer", { at, wakeup });
        run.timers.set(canonicalJson([at, wakeup]), at, () => run.publish(TOPICS.wakeups, wakeup));
      }),
    publishEvents: (events) =>
      invocation.call("publishEvents", () => {
        run.transcript.note("events", events);
        run.checker.published(copy(events));
      }),
  };
}
