import { setImmediate as nextTurn } from "node:timers/promises";
import { HOUR, MINUTE, SECOND } from "../../shared/time/duration.ts";
import { shortfall, sortByReceipt } from "./expected.ts";
import { drawFaultRates, NO_FAULTS } from "./fault-rates.ts";
import { breakSomething, delayHealth, editFromOutside, shiftLoad } from "./incidents.ts";
import { Operator } from "./operator.ts";
import { Run, type RunOptions } from "./run.ts";
import { Subject } from "./subject.ts";
import { Violation } from "./violation.ts";

const SETTING_UP_MS = 8 * MINUTE;
const ATTEND_EVERY_MS = 5 * MINUTE;
/** From the end of the faults to the last change. */
const CONVERGENCE_BOUND_MS = 4 * HOUR;
/** Long enough for the hourly full read of a stateful group. */
const QUIET_MS = 65 * MINUTE;

export interface Outcome {
  seed: number;
  violation?: { invariant: string; message: string };
  tally: Record<string, number>;
  /** From the end of the faults to the last change. */
  convergedInMs?: number;
}

interface Group {
  subject: Subject;
  operator: Operator;
}

/** Plays one seed: groups are set up without faults, worked on under faults, and then left to heal. */
export async function simulate(options: RunOptions): Promise<Outcome> {
  // A run never waits for I/O, so this is the rest of the process's only turn.
  await nextTurn();
  const run = new Run(options);
  const outcome = { seed: options.seed, tally: run.tally };
  try {
    const groups = await setUp(run);
    await injectFaults(run, groups);
    return { ...outcome, convergedInMs: await heal(run, groups) };
  } catch (error) {
    if (!(error instanceof Violation)) throw new Error(`Seed ${options.seed} could not be played`, { cause: error });
    return { ...outcome, violation: { invariant: error.invariant, message: error.message } };
  }
}

async function setUp(run: Run): Promise<Group[]> {
  const names = run.dice.chance(0.1) ? ["app", "other"] : ["app"];
  const groups = names.map((name) => {
    const subject = new Subject(run.dice, name, run.deployment.isUpgraded);
    const operator = new Operator(run, subject);
    run.trace(() => `GROUP ${JSON.stringify(subject.shape)}`);
    run.count(
      `${subject.shape.regional ? "regional" : "zonal"} ${subject.shape.stateful ? "stateful" : "stateless"} group`,
    );
    run.checker.watch(subject);
    operator.apply();
    return { subject, operator };
  });
  // Some faults begin while the groups are still being created.
  await run.advance(run.dice.chance(0.15) ? 5 * SECOND : SETTING_UP_MS);
  return groups;
}

async function injectFaults(run: Run, groups: Group[]): Promise<void> {
  const { dice } = run;
  run.faultRates = drawFaultRates(dice);
  run.trace(() => `FAULTS BEGIN ${JSON.stringify(run.faultRates)}`);
  run.deployment.onceUpgraded(() => delayHealth(run));
  const incidents = dice.pick([0, 2, 5]);
  const moves = dice.between(3, 12);
  const upgradeAt = run.deployment.isUpgraded ? undefined : dice.below(moves);
  for (let move = 0; move < moves; move++) {
    if (move === upgradeAt) run.deployment.upgradeSoon();
    const { subject, operator } = dice.pick(groups);
    dice.weighted<() => void>([
      [8, () => operator.makeAMove()],
      [incidents, () => breakSomething(run, subject)],
      [1, () => editFromOutside(run, subject)],
      [subject.shape.autoscaled ? 1 : 0, () => shiftLoad(run, subject)],
    ])();
    await run.advance(dice.between(1, dice.pick([200, 20 * SECOND, 3 * MINUTE, 3 * MINUTE, 10 * MINUTE])));
  }
  await run.advance(dice.between(1, 25) * MINUTE);
}

async function heal(run: Run, groups: Group[]): Promise<number> {
  const { scheduler, checker } = run;
  run.deployment.upgrade("as the faults end");
  run.faultRates = NO_FAULTS;
  run.simulator.clearFaults();
  run.trace(() => "FAULTS END");
  const faultsEndedAt = scheduler.now;
  for (;;) {
    await run.advance(ATTEND_EVERY_MS);
    const changedAfter = Math.max(checker.lastChange.at - faultsEndedAt, 0);
    const isQuiet = scheduler.now - faultsEndedAt - changedAfter >= QUIET_MS;
    const isOverdue =
      changedAfter > CONVERGENCE_BOUND_MS || scheduler.now - faultsEndedAt > CONVERGENCE_BOUND_MS + QUIET_MS;
    if (isQuiet || isOverdue) {
      const unfinished = await firstUnfinished(run, groups);
      if (isOverdue) throw unfinished ?? new Violation("each group goes quiet", checker.lastChange.what);
      if (!unfinished) return changedAfter;
    }
    for (const { operator } of groups) await operator.attend();
  }
}

async function firstUnfinished(run: Run, groups: Group[]): Promise<Violation | undefined> {
  for (const { subject } of groups) {
    const { accepted, unanswered } = await sortByReceipt(run, subject);
    if (unanswered[0])
      return new Violation("no accepted command is lost", `${unanswered[0].command.id} has no receipt`);
    const record = (await run.store.load(subject.key))?.record;
    const { activity, conditions = [] } = record?.status ?? {};
    const isAtRest = activity === "settled" || record?.intent.deletion?.finishedAt !== undefined;
    const problem = shortfall(run, subject, accepted);
    // Status never excuses anything. It only tells a forgotten command from work that is stuck.
    if (problem && isAtRest) return new Violation("no accepted command is lost", `${subject.key}: ${problem}`);
    if (problem || !isAtRest) {
      const said = conditions.map(({ reason, message }) => `${reason}: ${message}`).join("; ");
      return new Violation(
        "each group converges",
        `${subject.key}: ${problem ?? "done"}, and is ${activity} (${said})`,
      );
    }
  }
  const unpublished = run.checker.events.firstUnpublished();
  return unpublished === undefined ? undefined : new Violation("every event is published", `${unpublished} was not`);
}

export function replayCommand(seed: number, { plant, upgrade }: { plant?: string; upgrade?: boolean }): string {
  return `npm run simulate -- --seed ${seed}${plant ? ` --plant ${plant}` : ""}${upgrade ? " --upgrade" : ""} --trace`;
}
