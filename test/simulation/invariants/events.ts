import { nameOf } from "../../../shared/manifest/links.ts";
import type { CloudEvent } from "../../../shared/model/events.ts";
import type { GroupRecord } from "../../../shared/model/record.ts";
import { isBad, isBuggy } from "../templates.ts";
import type { Scene } from "./watch.ts";

/** Every event that is saved is published, no id names two, and none blames a good release. */
export class EventLedger {
  /** By id. */
  private readonly published = new Map<string, CloudEvent>();
  private readonly savedIds = new Set<string>();

  constructor(private readonly violate: Scene["violate"]) {}

  saved({ group, outbox: { events } }: GroupRecord): void {
    for (const { number } of events) this.savedIds.add(`${group}/${number}`);
  }

  /** Says whether the event is new. `mayFail`: something has given even a good release reason to fail. */
  arrived(event: CloudEvent, mayFail: boolean): boolean {
    const { id, type, data } = event;
    const earlier = this.published.get(id);
    if (earlier && JSON.stringify(earlier) !== JSON.stringify(event)) {
      this.violate("every event is published", `${id} names two events, ${earlier.type} and ${type}`);
    }
    if (earlier) return false;
    this.published.set(id, event);
    // A rollback that stalls is announced as a failure too, but passes no verdict on any template.
    const isVerdict = type === "drover.rollout.failed" && data.reason !== "RollbackStalled";
    if (isVerdict && !isBad(nameOf(data.template ?? "")) && !mayFail) {
      this.violate("a good release is not blamed", data.message);
    }
    return true;
  }

  all(): CloudEvent[] {
    return [...this.published.values()];
  }

  firstUnpublished(): string | undefined {
    return [...this.savedIds].find((id) => !this.published.has(id));
  }
}

/** Beside VMs that serve errors, a good release is the worse one to a check that takes fewer for worse. */
export function mayFailIfGood({ subject, approved }: Scene, { data }: CloudEvent): boolean {
  const wantsErrors = subject.timeline.some(({ spec }) =>
    spec?.rollout?.checks?.some(({ worse }) => worse === "lower"),
  );
  return subject.hadIllHealth || (data.reason === "CheckFailed" && wantsErrors && [...approved].some(isBuggy));
}
