import { reportOn } from "../../decide/member/report.ts";
import type { PipelineKey } from "../../manifest/pipeline/key.ts";
import { sameJson } from "../../model/digest.ts";
import type { GroupRecord } from "../../model/record.ts";
import { SECOND } from "../../time/duration.ts";
import type { Ports } from "../ports.ts";

/** Timers with the same time and message are one timer, so the news of many groups makes one pass. */
const SHARED_PASS_EVERY_MS = 2 * SECOND;

/** The pipelines for which a pass has changed something that they decide by. A command's change shows at the pass after it. */
export function pipelinesWithNews(before: GroupRecord, after: GroupRecord): PipelineKey[] {
  return Object.keys({ ...before.pipelines, ...after.pipelines }).filter((pipeline) => {
    const [earlier, later] = [before, after].map((record) => {
      const { gone, busy, move } = reportOn(record, pipeline);
      const states = [move?.forward, move?.back].map((one) => [one?.kind, one?.phase]);
      return [record.status.generation, gone !== undefined, busy?.phase, states];
    });
    return !sameJson(earlier, later);
  });
}

/** It is only a hint, so a failure leaves it to the pipeline's own timer. */
export async function tellPipeline({ messenger, log, now }: Ports, pipeline: PipelineKey): Promise<void> {
  const at = (Math.floor(now() / SHARED_PASS_EVERY_MS) + 1) * SHARED_PASS_EVERY_MS;
  await messenger.wakeAt(at, { type: "wakePipeline", pipeline, cause: "scan" }).catch((error) => {
    log.warn(
      { pipeline, reason: "TimerNotSet", error: String(error) },
      "could not wake the pipeline; the tick will stand in",
    );
  });
}
