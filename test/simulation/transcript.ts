import { describeGroup, describeHistory } from "../../shared/decide/views/describe.ts";
import { canonicalJson } from "../../shared/model/digest.ts";
import type { GroupRecord } from "../../shared/model/record.ts";
import { summarize } from "../../shared/model/summary.ts";
import type { Scheduler } from "./scheduler.ts";

type Kind = "call" | "webhook" | "events" | "receipt" | "timer" | "wake" | "saved";

/** All that can be seen of Drover from outside, a line each. Code that behaves the same gives the same lines. */
export class Transcript {
  private readonly scheduler: Scheduler;
  private readonly write: ((line: string) => void) | undefined;

  constructor(scheduler: Scheduler, write?: (line: string) => void) {
    this.scheduler = scheduler;
    this.write = write;
  }

  note(kind: Kind, content: unknown): void {
    this.write?.(`${new Date(this.scheduler.now).toISOString()} ${kind} ${canonicalJson(content)}`);
  }

  /** Only what is shown of a record, so that its own shape and format are free to change. */
  saved(record: GroupRecord): void {
    if (!this.write) return;
    this.note("saved", { view: describeGroup(record), history: describeHistory(record), summary: summarize(record) });
  }
}
