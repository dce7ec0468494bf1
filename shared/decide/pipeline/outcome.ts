import { causeOf } from "../../model/cause.ts";
import type { PipelineRecord, ReleasePhase } from "../../model/pipeline-record.ts";
import type { Receipt } from "../../model/receipt.ts";
import type { Outcome } from "../views/outcome.ts";
import { describeReleases } from "./describe.ts";

const STATE_OF: Record<ReleasePhase, Outcome["state"]> = {
  Pending: "working",
  Progressing: "working",
  RollingBack: "working",
  AwaitingApproval: "held",
  Paused: "held",
  Frozen: "held",
  Asleep: "held",
  Succeeded: "done",
  RolledBack: "failed",
  Failed: "failed",
  LeftAlone: "failed",
  Superseded: "superseded",
};

/** How far the work that an accepted command asked for has got. */
export function pipelineOutcome(record: PipelineRecord | undefined, receipt: Receipt): Outcome {
  const { type, generation = 0, revision } = receipt;
  if (revision === undefined) return { state: "done", ...causeOf(receipt) };
  const rows = record ? describeReleases(record) : [];
  const release = rows.find(({ number }) => number === revision);
  if (!record || !release)
    return { state: "failed", reason: "NotFound", message: `Drover's record of release ${revision} is gone` };
  if (record.status.generation < generation) return { state: "working", ...causeOf(receipt) };

  const { phase, releaseFailed } = release;
  const ahead = phase === "Pending" ? rows.find(({ number }) => number === record.current?.number) : undefined;
  if (ahead && STATE_OF[ahead.phase] === "held") {
    return { state: "held", reason: release.reason, message: `${release.message}; that is held: ${ahead.message}` };
  }
  if (type === "release.pause" && phase === "Paused") return { state: "done", ...causeOf(release) };
  const { course } = record.current?.number === revision ? record.current : { course: undefined };
  if (type === "release.pause" && (course?.kind === "forward" ? !course.paused : !releaseFailed)) {
    return { state: "superseded", reason: "Superseded", message: "a newer release command has taken its place" };
  }
  const asksToGoBack = type === "release.abort" || type === "release.undo";
  const state = asksToGoBack && phase === "RolledBack" ? "done" : STATE_OF[phase];
  const isBad = releaseFailed && (state === "failed" || state === "held");
  return { state, ...causeOf(release), ...(isBad && { releaseFailed }) };
}
