import pMap from "p-map";
import { describeGroup } from "../../shared/decide/views/describe.ts";
import { outcomeOf } from "../../shared/decide/views/outcome.ts";
import type { GroupKey } from "../../shared/manifest/group-id.ts";
import { isTombstone } from "../../shared/model/intent.ts";
import type { Receipt } from "../../shared/model/receipt.ts";
import type { GroupView } from "../../shared/model/view.ts";
import type { Backend } from "../backend/backend.ts";
import { FLEET_CONCURRENCY } from "../backend/concurrency.ts";
import { pauseFor, poll } from "../backend/poll.ts";
import { RepeatedReads } from "../backend/repeated-reads.ts";
import type { Context } from "../context/context.ts";
import { EXIT, type ExitCode } from "../errors/errors.ts";
import { Live } from "../terminal/live.ts";
import type { Outcome } from "../views/outcome.ts";
import { PROGRESS } from "../views/progress.ts";
import { Interruption, interrupted } from "./interruption.ts";

const CARRIES_ON = "nothing is cancelled, and Drover carries on";

export const EXIT_FOR: Record<Outcome["state"], ExitCode> = {
  accepted: EXIT.ok,
  done: EXIT.ok,
  refused: EXIT.failed,
  failed: EXIT.failed,
  timedOut: EXIT.failed,
  held: EXIT.held,
  superseded: EXIT.superseded,
  interrupted: EXIT.interrupted,
};

export interface Work {
  backend: Backend;
  group: GroupKey;
  receipt: Receipt;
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
  outcomes: Map<GroupKey, Outcome>;
  /** Each group as it was last read: undefined once it is gone, and absent if no read worked. */
  views: Map<GroupKey, GroupView | undefined>;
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

  /** Notes the group's view and outcome, and gives true while it is still at work. */
  async function refresh({ backend, group, receipt }: Work): Promise<boolean> {
    const read = await reads.attempt(group, () => backend.store.load(group));
    if (!read) {
      outcomes.set(group, readFailed(`nothing is cancelled, but its progress is unknown: ${reads.failureOf(group)}`));
      return true;
    }
    const record = read.value?.record;
    const { state, ...cause } = outcomeOf(record, receipt);
    const gone = !record || isTombstone(record);
    views.set(group, gone ? undefined : describeGroup(record));
    outcomes.set(group, state === "working" ? stillWorking(cause.message) : { state, ...cause });
    return state === "working";
  }

  let pending = works;
  const look = async (): Promise<boolean> => {
    if (interruption.hasHappened) return true;
    const working = await pMap(pending, refresh, FLEET_CONCURRENCY);
    pending = pending.filter((_work, index) => working[index]);
    live.show(works.flatMap(({ group }) => views.get(group) ?? []));
    return pending.length === 0;
  };
  await interruption.cutsShort(poll(look, pauseFor(works.length), deadline)).finally(() => live.end());
  for (const { group } of interruption.hasHappened ? pending : []) {
    const { state = "timedOut", message = CARRIES_ON } = outcomes.get(group) ?? {};
    if (state === "timedOut") outcomes.set(group, interrupted(message));
  }
  return { outcomes, views };
}

/** What stands as the outcome if the deadline comes first. */
function stillWorking(message: string): Outcome {
  return { state: "timedOut", reason: "Timeout", message: `${message}; ${CARRIES_ON}` };
}

/** The same, while the store cannot be read. */
export function readFailed(message: string): Outcome {
  return { state: "timedOut", reason: "ReadFailed", message };
}
