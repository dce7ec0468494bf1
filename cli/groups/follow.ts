import pMap from "p-map";
import { describePipeline } from "../../shared/decide/pipeline/describe.ts";
import { pipelineOutcome } from "../../shared/decide/pipeline/outcome.ts";
import { describeGroup } from "../../shared/decide/views/describe.ts";
import { outcomeOf, type Outcome as Progress } from "../../shared/decide/views/outcome.ts";
import { topicOf } from "../../shared/model/commands.ts";
import { isTombstone } from "../../shared/model/intent.ts";
import type { Receipt } from "../../shared/model/receipt.ts";
import type { Backend } from "../backend/backend.ts";
import { FLEET_CONCURRENCY } from "../backend/concurrency.ts";
import { pauseFor, poll } from "../backend/poll.ts";
import { RepeatedReads } from "../backend/repeated-reads.ts";
import type { Context } from "../context/context.ts";
import { EXIT, type ExitCode } from "../errors/errors.ts";
import { Live } from "../terminal/live.ts";
import type { Outcome } from "../views/outcome.ts";
import { PROGRESS, type View } from "../views/progress.ts";
import { Interruption, interrupted } from "./interruption.ts";

const CARRIES_ON = "nothing is cancelled, and Drover carries on";

export const EXIT_FOR: Record<Outcome["state"], ExitCode> = {
  accepted: EXIT.ok,
  done: EXIT.ok,
  skipped: EXIT.ok,
  refused: EXIT.failed,
  failed: EXIT.failed,
  timedOut: EXIT.failed,
  held: EXIT.held,
  superseded: EXIT.superseded,
  interrupted: EXIT.interrupted,
};

export interface Work {
  backend: Backend;
  /** A group's or a pipeline's. */
  key: string;
  receipt: Receipt;
}

/** To wait for a rollout or a release is to wait as the command that started it would. */
export function receiptToFollow(
  type: "rollout.start" | "release.start",
  about: Pick<Receipt, "group" | "pipeline" | "generation" | "revision" | "at">,
): Receipt {
  return { topic: topicOf(type), id: "status", type, accepted: true, reason: "Accepted", message: "", ...about };
}

export interface WaitOptions {
  wait?: boolean;
  /** Milliseconds. */
  timeout?: number;
}

export function deadlineOf({ timeout }: WaitOptions): AbortSignal | undefined {
  return timeout === undefined ? undefined : AbortSignal.timeout(timeout);
}

export interface Followed {
  outcomes: Map<string, Outcome>;
  /** Each as it was last read: undefined once it is gone, and absent if no read worked. */
  views: Map<string, View | undefined>;
}

/** Shows accepted commands at work until each has an outcome. */
export async function follow(
  { io, output }: Context,
  works: Work[],
  deadline?: AbortSignal,
  interruption = new Interruption(io),
): Promise<Followed> {
  const outcomes: Followed["outcomes"] = new Map();
  const views: Followed["views"] = new Map();
  const live = new Live(io.stderr, io.env, PROGRESS);
  const reads = new RepeatedReads((text) => live.above(() => output.note(text, "yellow")));

  /** Notes the view and the outcome, and gives true while the work goes on. */
  async function refresh(work: Work): Promise<boolean> {
    const { key } = work;
    const read = await reads.attempt(key, () => lookAt(work));
    if (!read) {
      outcomes.set(key, readFailed(`nothing is cancelled, but its progress is unknown: ${reads.failureOf(key)}`));
      return true;
    }
    const { state, ...cause } = read.value.progress;
    views.set(key, read.value.view);
    outcomes.set(key, state === "working" ? stillWorking(cause.message) : { state, ...cause });
    return state === "working";
  }

  let pending = works;
  const look = async (): Promise<boolean> => {
    if (interruption.hasHappened) return true;
    const working = await pMap(pending, refresh, FLEET_CONCURRENCY);
    pending = pending.filter((_work, index) => working[index]);
    live.show(works.flatMap(({ key }) => views.get(key) ?? []));
    return pending.length === 0;
  };
  await interruption.cutsShort(poll(look, pauseFor(works.length), deadline)).finally(() => live.end());
  for (const { key } of interruption.hasHappened ? pending : []) {
    const { state = "timedOut", message = CARRIES_ON } = outcomes.get(key) ?? {};
    if (state === "timedOut") outcomes.set(key, interrupted(message));
  }
  return { outcomes, views };
}

async function lookAt({ backend: { store }, key, receipt }: Work): Promise<{ progress: Progress; view?: View }> {
  if (receipt.pipeline) {
    const record = (await store.pipelines.load(key))?.record;
    const hasRelease = record?.intent.spec && receipt.revision !== undefined;
    return { progress: pipelineOutcome(record, receipt), view: hasRelease ? describePipeline(record) : undefined };
  }
  const record = (await store.load(key))?.record;
  return {
    progress: outcomeOf(record, receipt),
    view: record && !isTombstone(record) ? describeGroup(record) : undefined,
  };
}

/** What stands as the outcome if the deadline comes first. */
function stillWorking(message: string): Outcome {
  return { state: "timedOut", reason: "Timeout", message: `${message}; ${CARRIES_ON}` };
}

/** The same, while the store cannot be read. */
export function readFailed(message: string): Outcome {
  return { state: "timedOut", reason: "ReadFailed", message };
}
