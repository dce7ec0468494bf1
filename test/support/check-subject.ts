import { MINUTE } from "../../shared/time/duration.ts";

export const NOW = 1000 * MINUTE;

export const vmNames = (prefix, count) => Array.from({ length: count }, (_, index) => `${prefix}-${index}`);

/** New VMs `new-0` and so on, ready for `readyMinutes`, and old VMs `old-0` and so on. */
export function checkSubject({ canaries = 1, old = 3, readyMinutes = 10, ...rest } = {}) {
  return {
    group: "shop/us-central1/web",
    revision: 2,
    template: "v2",
    canaries: vmNames("new", canaries).map((name) => ({ name, readySince: NOW - readyMinutes * MINUTE })),
    baseline: vmNames("old", old),
    now: NOW,
    ...rest,
  };
}

/** Answers a query as Monitoring would, from `valueAt(vm, minutesAgo)`; undefined is a missing sample. */
export function answerQuery({ query, range = { from: NOW, to: NOW, stepMs: MINUTE } }, valueAt) {
  const times = [];
  for (let at = range.from; at <= range.to; at += range.stepMs) times.push(at);
  const series = query
    .split('"')[1]
    .split("|")
    .map((name) => ({
      labels: { instance_name: name },
      samples: times
        .map((at) => ({ at, value: valueAt(name, (NOW - at) / MINUTE) }))
        .filter(({ value }) => value !== undefined),
    }));
  return { kind: "series", series: series.filter(({ samples }) => samples.length > 0) };
}
