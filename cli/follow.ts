import { describeGroup } from "../shared/decide/describe.ts";
import { outcomeOf } from "../shared/decide/outcome.ts";
import type { GroupKey } from "../shared/manifest/group-id.ts";
import type { Receipt } from "../shared/model/receipt.ts";
import type { Cause } from "../shared/model/rollout.ts";
import type { GroupView } from "../shared/model/view.ts";
import type { Backend } from "./backend.ts";
import type { Context } from "./context.ts";
import { EXIT, type ExitCode } from "./errors.ts";
import { Live } from "./live.ts";
import { mapLimited } from "./map-limited.ts";
import { pauseFor, poll } from "./poll.ts";
import { PROGRESS } from "./views/progress.ts";

export const EXIT_FOR = {
  accepted: EXIT.ok,
  done: EXIT.ok,
  refused: EXIT.failed,
  failed: EXIT.failed,
  timedOut: EXIT.failed,
  held: EXIT.held,
  superseded: EXIT.superseded,
} satisfies Record<string, ExitCode>;

export interface Outcome extends Cause {
  state: keyof typeof EXIT_FOR;
}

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

/** Shows accepted commands at work until each has an outcome. Gives the outcomes by group. */
export async function follow({ io }: Context, works: Work[], deadline?: AbortSignal): Promise<Map<GroupKey, Outcome>> {
  const outcomes = new Map<GroupKey, Outcome>();
  const views = new Map<GroupKey, GroupView | undefined>(works.map(({ group }) => [group, undefined]));
  const live = new Live(io.stderr, io.env, PROGRESS);

  async function isWorking({ backend, group, receipt }: Work): Promise<boolean> {
    const record = (await backend.store.load(group))?.record;
    const { state, reason, message } = outcomeOf(record, receipt);
    const gone = !record || record.intent.deletion?.finishedAt !== undefined;
    views.set(group, gone ? undefined : describeGroup(record));
    outcomes.set(group, state === "working" ? stillWorking(message) : { state, reason, message });
    return state === "working";
  }

  let pending = works;
  const look = async (): Promise<boolean> => {
    const working = await mapLimited(pending, isWorking);
    pending = pending.filter((_work, index) => working[index]);
    live.show([...views.values()].filter((view) => view !== undefined));
    return pending.length === 0;
  };
  await poll(look, pauseFor(works.length), deadline).finally(() => live.end());
  return outcomes;
}

/** What stands as the outcome if the deadline comes first. */
function stillWorking(message: string): Outcome {
  return { state: "timedOut", reason: "Timeout", message: `${message}; nothing is cancelled, and Drover carries on` };
}
