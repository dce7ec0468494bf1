import type { Override } from "../../model/intent.ts";
import type { GroupRecord } from "../../model/record.ts";
import { manifestOf } from "../../model/view.ts";
import { isoTime } from "../../model/wording.ts";
import { isPaused, mayUpdate } from "../group/permissions.ts";
import { wantsState } from "../group/traits.ts";
import { ownSize, previewSchedules, type SchedulePreview, type Setting, type Stretch, savings } from "./preview.ts";

/** What the size will really be: the schedules' preview, under the override and the pause that stand now. */
export function outlookOf(record: GroupRecord, now: number, to: number): SchedulePreview {
  const manifest = manifestOf(record);
  const preview = previewSchedules(manifest, now, to);
  const { override } = record.intent;
  const overriddenUntil = Math.max(now, override?.until ?? now);
  const running = record.status.instances.filter(({ status }) => status === "RUNNING").length;
  const usual = ownSize(manifest.spec);
  // The end of an override gives a paused group back what the override found.
  const kept = overriddenUntil > now ? (record.live.size.borrowed ?? usual?.min ?? running) : running;
  const paused: Setting | undefined =
    isPaused(record) || !mayUpdate(record)
      ? { min: kept, max: kept, ...scalingBounds(record), heldBy: "pause" }
      : undefined;

  // No override makes a VM in a stateful group.
  const most = wantsState(record) ? record.status.instances.length : Infinity;

  const stretches: Stretch[] = [];
  for (const { from, to: until, ...scheduled } of preview.timeline) {
    const [start, end] = [Date.parse(from), Date.parse(until)];
    const cut = Math.min(Math.max(overriddenUntil, start), end);
    const beneath = paused ?? scheduled;
    if (override && cut > start)
      extend(stretches, { from: start, to: cut, setting: under(override, beneath, usual?.min ?? 0, most) });
    if (end > cut) extend(stretches, { from: cut, to: end, setting: beneath });
  }
  return {
    ...preview,
    timeline: stretches.map(({ from, to: until, setting }) => ({
      from: isoTime(from),
      to: isoTime(until),
      ...setting,
    })),
    ...savings(manifest.spec, stretches, to - now),
  };
}

/** A pause does not stop Google's autoscaler. */
function scalingBounds({ status }: GroupRecord): Partial<Setting> {
  const { mode = "ON", minNumReplicas: min = 0, maxNumReplicas: max } = status.autoscaler?.autoscalingPolicy ?? {};
  return mode === "OFF" || max === undefined ? {} : { min, max };
}

function under({ size, min = 0, wake, keeps = [] }: Override, beneath: Setting, usual: number, most: number): Setting {
  const floors = [{ min, wake }, ...keeps].map((one) => Math.max(one.min ?? 0, one.wake ? usual : 0));
  const least = Math.min(most, size ?? Math.max(beneath.min, ...floors));
  return { min: least, max: size === undefined ? Math.max(beneath.max, least) : least, heldBy: "override" };
}

function extend(stretches: Stretch[], next: Stretch): void {
  const last = stretches.at(-1);
  if (last?.to === next.from && JSON.stringify(last.setting) === JSON.stringify(next.setting)) last.to = next.to;
  else stretches.push(next);
}
