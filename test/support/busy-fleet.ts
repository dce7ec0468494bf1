import { dbGroup, webGroup, ZONE } from "./manifests.ts";
import { member, pipeline, STAGES } from "./pipelines.ts";

export const keyOf = (name) => `shop-prod/${ZONE}/${name}`;
export const LONG_NAME = "checkout-payments-settlement-reconciliation-workers-eu";

const ERRORS = {
  name: "errors",
  promql: 'max by (instance_name) (error_ratio{instance_name=~"${instances}"})',
  max: 0.05,
};
const NIGHTS = { name: "nights", start: "0 19 * * *", end: "0 11 * * *", timeZone: "Europe/Berlin", size: 0 };
const LUNCH = { name: "lunch", start: "0 10 * * *", duration: "3h", timeZone: "Europe/Berlin", size: 1 };

export const plain = (name, options = {}) => webGroup({ name, location: ZONE, size: 2, ...options });
export const checked = (name, template = "v1", more = {}) =>
  plain(name, {
    template,
    size: 6,
    rollout: {
      steps: [{ canary: 1 }, { bake: "30m" }, { canary: "50%" }, { approve: true }],
      checks: [ERRORS],
      ...more,
    },
  });
export const database = (round, more = {}) =>
  dbGroup({
    metadata: { round },
    each: { minimalAction: "RESTART" },
    disruption: { maxUnavailable: 1, order: ["db-2", "db-1", "db-0"], minReady: "1h", ...more },
  });

/** 60 groups, three days on. One is down, one rolled back, one in a rollout, one asleep and one changing its VMs; a release is under way. */
export async function fillFleet({ world, apply, send, advance }) {
  const teams = ["shop", "shop-ops", "search"];
  for (let index = 0; index < 50; index++) {
    await apply(
      plain(`app-${index}`, { template: index % 2 ? "api-v1" : "api-v10", labels: { team: teams[index % 3] } }),
    );
  }
  const others = [
    checked("web"),
    checked("zz-undone"),
    plain("zz-down"),
    database("1"),
    plain(LONG_NAME, { template: `${LONG_NAME}-v123` }),
  ];
  const sleepers = [
    plain("nightly", { schedules: [NIGHTS] }),
    plain("lunchtime", { size: 4, schedules: [NIGHTS, LUNCH] }),
  ];
  const members = ["staging", "prod-a", "prod-b"].map((name) =>
    member(name, { rollout: { steps: [{ canary: 1 }, { bake: "15m" }] } }),
  );
  for (const manifest of [...others, ...sleepers, ...members]) await apply(manifest);
  await send({ type: "pipeline.apply", manifest: pipeline(STAGES) });
  await advance("2d22h");

  world.simulator.addTemplate("shop-prod", "v2-bad", { labels: { "sandbox-error-percent": "20" } });
  await send({
    type: "rollout.start",
    group: keyOf("zz-undone"),
    template: "v2-bad",
    by: "ci",
    note: "build <b>412</b>",
  });
  world.simulator.addTemplate("shop-prod", "v2-sick", { labels: { "sandbox-health": "failing" } });
  await apply(
    plain("zz-down", {
      template: "v2-sick",
      rollout: undefined,
      manager: { updatePolicy: { type: "PROACTIVE", maxUnavailable: { fixed: 2 }, maxSurge: { fixed: 0 } } },
    }),
  );
  await advance("1h");
  await send({ type: "release.start", pipeline: "shop-prod/web", template: "v2" });
  await advance("8m");
  await apply(checked("web", "v2"));
  await apply(database("2"));
  await advance("18m");
}
