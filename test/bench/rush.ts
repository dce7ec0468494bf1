import { alone, figure, versus } from "./report.ts";
import { KINDS, rushHour } from "./rush-hour.ts";

const GROUPS = 1000;
const CALLS_PER_MINUTE = 1500;

/** The quota refills on the minute and the boundary is on the minute, so the first minute's calls wait for nothing. */
const secondsToPayFor = (callsPerGroup) => 60 * (Math.ceil((GROUPS * callsPerGroup) / CALLS_PER_MINUTE) - 1);

export const rush = {
  title: `${figure(GROUPS)} groups at one schedule boundary, under ${figure(CALLS_PER_MINUTE)} calls a minute`,
  async run() {
    const quiet = await rushHour({ groups: 1, callsPerMinute: CALLS_PER_MINUTE });
    const crowded = await rushHour({ groups: GROUPS, callsPerMinute: CALLS_PER_MINUTE });
    const mixed = await rushHour({ groups: GROUPS, callsPerMinute: CALLS_PER_MINUTE, kinds: Object.values(KINDS) });
    const serving = (callsPerGroup, of) => ({
      value: crowded.serving,
      other: secondsToPayFor(callsPerGroup) + quiet.serving,
      of,
      unit: "s",
      atMost: 1.5,
      stricter: true,
    });
    return {
      rows: [
        versus("Every group changed and seen settled", {
          value: crowded.settled,
          other: secondsToPayFor(6),
          of: "least, at 6 calls a group",
          unit: "s",
          atMost: 1.5,
        }),
        versus("Stricter: every VM serving", serving(3, "least, at 3 calls a group")),
        versus("Strictest: every VM serving", serving(1, "least, at 1 blind write a group")),
        versus("A rollback in the rush", {
          value: crowded.rolledBack,
          other: quiet.rolledBack,
          of: "in a quiet region",
          unit: "s",
          atMost: 1,
        }),
        alone("Calls refused for the quota", { value: crowded.throttled, exactly: 0 }),
        versus("Mixed fleet: seen settled", {
          value: mixed.settled,
          other: 60 * (Math.ceil(mixed.calls / CALLS_PER_MINUTE) - 1),
          of: `least, for the ${figure(mixed.calls)} calls it made`,
          unit: "s",
        }),
        versus("Mixed fleet: a rollback in the rush", {
          value: mixed.rolledBack,
          other: quiet.rolledBack,
          of: "in a quiet region",
          unit: "s",
          atMost: 1,
        }),
      ],
    };
  },
};
