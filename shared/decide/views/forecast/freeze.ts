import type { Forecast } from "../../../model/plan.ts";
import { isoTime } from "../../../model/wording.ts";
import { durationMs } from "../../../time/duration.ts";
import type { Facts } from "../../group/facts.ts";
import { type CatchUp, vmsBehind } from "../../rollout/catch-up.ts";
import { nextFreezeBoundary, openFreeze } from "../../rollout/freeze.ts";
import { steppedRollout } from "../../rollout/steer.ts";
import { positionsIn, stepAt } from "../../rollout/steps/sequence.ts";

/** Windows may follow each other for ever. */
const MAX_BOUNDARIES = 200;

/** Work that a freeze applies to. */
interface Release {
  name: string;
  isHotfix: boolean;
  /** It cannot be over sooner. */
  leastMs: number;
}

/** What a freeze would hold: one that is open, or one that begins before a rollout's bakes can be over. */
export function freezeForecasts(facts: Facts, catchUp: CatchUp | undefined): Forecast[] {
  const releases = [rolloutIn(facts), catchUpIn(facts, catchUp)].filter((release) => release !== undefined);
  const from = releases.length > 0 ? firstTime(facts, facts.now, true) : undefined;
  if (from === undefined) return [];
  const end = firstTime(facts, from, false);
  const until = end === undefined ? undefined : isoTime(end);
  const span = `${from > facts.now ? `from ${isoTime(from)} ` : ""}${until ? `until ${until}` : "with no end in sight"}`;
  return releases
    .filter(({ leastMs }) => from <= facts.now + leastMs)
    .map(({ name, isHotfix }) => ({
      kind: "freeze",
      waits: !isHotfix,
      from: isoTime(from),
      until,
      message: `${name} ${isHotfix ? "is a hotfix, and goes ahead in" : "waits for"} a freeze: rollouts are frozen ${span}`,
    }));
}

function rolloutIn(facts: Facts): Release | undefined {
  const rollout = steppedRollout(facts);
  if (rollout?.state !== "forward") return undefined;
  const { steps, step } = rollout.progress;
  const leastMs = positionsIn(steps)
    .slice(rollout.wait.kind === "bake" ? step + 1 : step)
    .map((position) => stepAt(position).waitsFor)
    .reduce((sum, wait) => sum + (wait.kind === "bake" ? durationMs(wait.duration) : 0), 0);
  return { name: "the rollout", isHotfix: rollout.controls.ignoreFreeze === true, leastMs };
}

function catchUpIn(facts: Facts, catchUp: CatchUp | undefined): Release | undefined {
  const work = { isHotfix: false, leastMs: 0 };
  if (catchUp?.changesAllInstancesConfig) return { name: "the change to allInstancesConfig", ...work };
  const isUpdating = catchUp?.holdsUpdater && !steppedRollout(facts) && vmsBehind(facts).length > 0;
  return isUpdating ? { name: "bringing the VMs up to date", ...work } : undefined;
}

/** The first time, from `start` on, at which the group is frozen, or is not. */
function firstTime(facts: Facts, start: number, isFrozen: boolean): number | undefined {
  let now: number | undefined = start;
  for (let count = 0; now !== undefined && count < MAX_BOUNDARIES; count++) {
    if ((openFreeze({ ...facts, now }) !== undefined) === isFrozen) return now;
    now = nextFreezeBoundary({ ...facts, now });
  }
  return undefined;
}
