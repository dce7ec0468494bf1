// What Drover is doing when a fixture is written. A new format adds to it whatever that format stores.
import type { World } from "../../sandbox/world.ts";
import { groupId } from "../../shared/manifest/group-id.ts";
import type { Labels } from "../../shared/manifest/selector.ts";
import type { InstanceSpec, ManagerSpec, Spec } from "../../shared/manifest/types.ts";
import { type Command, topicOf } from "../../shared/model/commands.ts";
import { type Duration, durationMs } from "../../shared/time/duration.ts";

export const STORY_START = Date.parse("2027-01-04T12:00:00Z");

const key = (name: string): string => `shop-prod/us-central1${name === "web" ? "" : "-a"}/${name}`;
const image = (name: string): string => `projects/shop-images/global/images/${name}`;

const HEALED: ManagerSpec = { autoHealingPolicies: [{ healthCheck: "alive", initialDelaySec: 120 }] };
const PAIR: Spec = { manager: { ...HEALED, instanceTemplate: "v1", targetSize: 2 } };
const ROLLED: Spec = { ...PAIR, rollout: { steps: [{ canary: 1 }] } };
const AFTERNOON = { name: "afternoon", start: "15 12 * * *", end: "0 15 * * *" };
const SHOP = "shop-prod/shop";
const API = "shop-prod/api";

function apply(name: string, spec: Spec, labels?: Labels): Command {
  const metadata = { ...groupId(key(name)), labels };
  return { type: "group.apply", manifest: { apiVersion: "drover/v1", kind: "Group", metadata, spec } };
}

function withCopies(labels: Labels): Spec {
  return {
    ...ROLLED,
    template: { from: "base", image: image("job-1"), labels },
    manager: { ...HEALED, targetSize: 2 },
  };
}

function replica(name: string): InstanceSpec {
  return { preservedState: { metadata: { role: "replica" }, disks: { data: { source: `${name}-data` } } } };
}

const GROUPS: Record<string, Spec> = {
  web: {
    manager: { ...HEALED, instanceTemplate: "v1", targetSize: 4 },
    rollout: { steps: [{ canary: 1 }, { bake: "2m" }, { approve: true }] },
  },
  worker: withCopies({ tier: "jobs" }),
  broken: withCopies({}),
  sleeper: { ...PAIR, schedules: [{ ...AFTERNOON, standby: "stop" }] },
  orphan: { ...PAIR, schedules: [{ ...AFTERNOON, size: 0 }] },
  scaled: {
    manager: { ...HEALED, instanceTemplate: "v1" },
    autoscaler: { autoscalingPolicy: { minNumReplicas: 2, maxNumReplicas: 4 } },
  },
  db: {
    manager: { ...HEALED, instanceTemplate: "db-v1" },
    instances: Object.fromEntries(["db-0", "db-1", "db-2"].map((name) => [name, replica(name)])),
    disruption: { order: ["db-0", "db-1", "db-2"], minReady: "10m" },
  },
  // Its one config is too large for the group's own document.
  large: {
    manager: { instanceTemplate: "db-v1" },
    instances: { "large-0": { preservedState: { metadata: { seed: "0123456789".repeat(3300) } } } },
  },
  old: PAIR,
};

/** `shop` ends with one release finished, one at its approval and one waiting. `api` ends in a soak. */
export async function playStory(world: World): Promise<void> {
  async function send(id: string, command: Command, wait: Duration = "0s"): Promise<void> {
    const topic = topicOf(command.type);
    world.publishJson(topic, { ...command, id });
    await world.advance(durationMs(wait));
    const receipt = await world.store.getReceipt(topic, id);
    if (!receipt?.accepted) throw new Error(`${id} was not accepted: ${receipt?.message}`);
  }
  const pipeline = { apiVersion: "drover/v1", kind: "Pipeline" } as const;
  const alice = { by: "alice@example.com", note: "for the sale" };

  for (const [name, spec] of Object.entries(GROUPS)) await send(`create-${name}`, apply(name, spec));
  for (const env of ["staging", "prod"]) await send(`create-${env}`, apply(env, ROLLED, { env }));
  const stages = [
    { name: "staging", selector: "env=staging" },
    { name: "prod", selector: "env=prod", approve: true },
  ];
  await send("pipeline-shop", {
    type: "pipeline.apply",
    manifest: { ...pipeline, metadata: { project: "shop-prod", name: "shop" }, spec: { stages } },
  });
  await send("create-api", apply("api", ROLLED, { app: "api" }));
  const soaked = [{ name: "all", selector: "app=api", soak: "2h" as const }];
  await send(
    "pipeline-api",
    {
      type: "pipeline.apply",
      manifest: { ...pipeline, metadata: { project: "shop-prod", name: "api" }, spec: { stages: soaked } },
    },
    "5m",
  );

  await send("delete-old", { type: "group.delete", group: key("old"), allowDestroy: true });
  await send("release-v2", { type: "rollout.start", group: key("web"), template: "v2" });
  await send("release-worker", {
    type: "rollout.start",
    group: key("worker"),
    image: image("job-2"),
    metadata: { tag: "blue" },
    sequence: 7,
    sequenceName: "build",
  });
  await send("break", apply("broken", withCopies({ "sandbox-health": "failing" })));
  await send("release-api", { type: "release.start", pipeline: API, template: "v2" });
  await send("release-1", { type: "release.start", pipeline: SHOP, image: image("shop-1"), sequence: 101 }, "10m");
  await send("approve-1", { type: "release.promote", pipeline: SHOP, ...alice }, "10m");

  await send("release-2", { type: "release.start", pipeline: SHOP, image: image("shop-2"), sequence: 102 });
  await send("let-go", { type: "group.delete", group: key("orphan"), orphan: true });
  await send("override", { type: "schedule.override", group: key("scaled"), size: 6, for: "2h", ...alice });
  const instances = { "db-2": { preservedState: { metadata: { cache: "2g", role: null } } } };
  await send("edit-db", { type: "instance.edit", group: key("db"), instances }, "10m");

  await send("release-3", { type: "release.start", pipeline: SHOP, image: image("shop-3"), sequence: 103 });
  await send("restart-db", { type: "instance.restart", group: key("db"), names: ["db-0", "db-1"] }, "5m");
  // No time passes, so its call is still in flight.
  await send("grow-large", { type: "instance.put", group: key("large"), instances: { "large-1": {} } });
}
