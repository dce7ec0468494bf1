import { sameResource } from "../../manifest/links.ts";
import { claimantOf, type Move, type Watch } from "../../model/membership.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { GroupRecord, ReadonlyRecord } from "../../model/record.ts";
import { rollbackOf } from "../../model/rollout-state.ts";
import { copyAt } from "../group/copies.ts";
import { releasedIn } from "./values.ts";

// An apply, or a release of other values, keeps what a pipeline released. Its template is new, but the release is in it.

/** Whether the template is a copy that has all that the move brought. */
export function isBuiltOn(record: ReadonlyRecord, move: DeepReadonly<Move>, template: string | undefined): boolean {
  const [released, copy, before] = [move.template, template, move.wayBack.template].map((one) => copyAt(record, one));
  if (!copy || sameResource(move.template, move.wayBack.template)) return false;
  if (!released) return sameResource(copy.from, move.template);
  const brought = Object.entries(releasedIn(released)).filter(([key, value]) => before?.values[key] !== value);
  return brought.length > 0 && brought.every(([key, value]) => copy.values[key] === value);
}

/** While a stage runs, a rollout that builds on the release is judged as the release's. Gives what the receipt adds. */
export function joinMove(record: GroupRecord, replaced: string | undefined): string {
  const { current, stable } = record.rollouts;
  const [pipeline, { claim, move } = {}] = claimantOf(record) ?? [];
  if (!claim?.watch || !move || !current || !stable || move.release !== claim.release) return "";
  if (!sameResource(replaced, move.template) || !isBuiltOn(record, move, current.template)) return "";
  const { revision, template, over } = move;
  if (sameResource(stable.template, template)) move.finished = { revision, template, over };
  follow(move, claim.watch, { revision: current.revision, template: current.template, over: stable.template });
  return `; it joins release ${move.release} of pipeline ${pipeline}, and goes back if that does`;
}

/** A person who takes back only what joined the release has said nothing against the release. */
export function leaveMove(record: GroupRecord): void {
  const { current, stable } = record.rollouts;
  const [, { claim, move } = {}] = claimantOf(record) ?? [];
  const isBackOnRelease = rollbackOf(current) && sameResource(stable?.template, move?.finished?.template);
  if (!claim?.watch || !move?.finished || !isBackOnRelease || rollbackOf(current)?.kind === "failure") return;
  follow(move, claim.watch, move.finished);
  delete move.finished;
}

function follow(move: Move, watch: Watch, rollout: NonNullable<Move["finished"]>): void {
  Object.assign(move, rollout);
  watch.canaries = {};
  if (watch.standing?.kind !== "failed") delete watch.standing;
}
