import { reportOn } from "../../decide/member/report.ts";
import { decidePipeline, membersToRead } from "../../decide/pipeline/decide.ts";
import { commandId, type Sighting } from "../../decide/pipeline/members.ts";
import { topicOf } from "../../model/commands.ts";
import type { Member, PipelineRecord } from "../../model/pipeline-record.ts";
import { NewerFormatError } from "../../model/upgrade.ts";
import { SECOND } from "../../time/duration.ts";
import { inBatches } from "../loop/batches.ts";
import type { PassResult } from "../loop/kind.ts";
import { findReceipt } from "../loop/receipts.ts";
import type { Ports, Stored } from "../ports.ts";

/** A function that stalled must not pass a stage on what it read. */
const VIEW_LIFETIME_MS = 90 * SECOND;

/** A pipeline reads only records. Its groups read Compute. */
export async function pipelinePass(
  ports: Ports,
  { record: previous }: Stored<PipelineRecord>,
): Promise<PassResult<PipelineRecord> | undefined> {
  const { messenger, now } = ports;
  const readAt = now();
  const sightings = await inBatches(membersToRead(previous), async (member) => {
    return [member.group, await sight(ports, previous, member)] as const;
  });
  if (now() - readAt > VIEW_LIFETIME_MS) return undefined;
  const { record, commands } = decidePipeline(previous, new Map(sightings), now());
  const substance = { ...record, status: { ...record.status, observedAt: previous.status.observedAt } };
  async function act(saved: Stored<PipelineRecord>): Promise<Stored<PipelineRecord>> {
    await messenger.wake(commands.map((command) => ({ type: "member", command })));
    return saved;
  }
  return { record, substance, act: commands.length > 0 ? act : undefined };
}

async function sight({ store }: Ports, record: PipelineRecord, { group, sent }: Member): Promise<Sighting> {
  const heading = sent && !sent.isRefused && { topic: topicOf(sent.type), id: commandId(record, sent), group };
  const found = heading ? await findReceipt(store, heading) : undefined;
  const receipt = found && "receipt" in found ? found.receipt : undefined;
  try {
    return { receipt, report: reportOn((await store.load(group))?.record, record.pipeline) };
  } catch (error) {
    if (!(error instanceof NewerFormatError)) throw error;
    return { receipt, report: { gone: { reason: "NewerFormat", message: error.message } } };
  }
}
