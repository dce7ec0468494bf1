import { expect, test } from "vitest";
import { emulatedFirestore } from "../../sandbox/emulators/emulated-firestore.ts";
import { COLLECTIONS } from "../../shared/google/firestore/layout.ts";
import { writeSecret } from "../../shared/google/secrets/secrets.ts";
import { TOPICS } from "../../shared/model/commands.ts";
import { emulatedCloud } from "../support/emulated-cloud.ts";
import { describeWithEmulators } from "../support/emulators.ts";
import { convergeThroughKills, killAtNextCall } from "../support/killed-function.ts";
import { group, REGION } from "../support/manifests.ts";
import { member, PIPELINE, pipeline, STAGES } from "../support/pipelines.ts";
import { answering, receiver } from "../support/receiver.ts";

const FLEET = "shop-prod/us-central1/fleet";

function fleet(changed = []) {
  const names = Array.from({ length: 4000 }, (_, index) => `fleet-${index}`);
  const config = (name) => ({
    preservedState: { metadata: { shard: name, role: changed.includes(name) ? "primary" : "replica" } },
  });
  return group({
    name: "fleet",
    location: REGION,
    template: "v1",
    manager: { listManagedInstancesResults: "PAGINATED" },
    instances: Object.fromEntries(names.map((name) => [name, config(name)])),
  });
}

describeWithEmulators("the built functions on Google's emulators", () => {
  test("a group converges though its functions are killed in mid-workflow", { timeout: 300_000 }, async () => {
    const { world, emulators, close } = await convergeThroughKills({});
    const pids = Array.from(emulators.functions.values(), ({ pid }) => pid);
    expect(world.simulator.groups()).toHaveLength(1);

    await close();

    for (const pid of pids) expect(() => process.kill(pid, 0)).toThrow(/ESRCH/);
    for (const host of [emulators.firestoreHost, emulators.pubsubHost])
      await expect(fetch(`http://${host}`)).rejects.toThrow();
  });

  test("a release across three groups finishes though a function is killed on the way", {
    timeout: 300_000,
  }, async () => {
    const cloud = await emulatedCloud();
    const { world, emulators } = cloud;
    const groups = ["staging", "prod-a", "prod-b"].map((name) => member(name, { rollout: { steps: [{ canary: 1 }] } }));
    const keys = groups.map(({ metadata }) => `shop-prod/${metadata.location}/${metadata.name}`);
    for (const manifest of groups) await cloud.send({ type: "group.apply", manifest });
    for (const key of keys) await cloud.settle(key);
    await cloud.send({ type: "pipeline.apply", manifest: pipeline(STAGES) });
    // The function that carries out a pipeline's commands dies as the second group's rollout begins.
    const killed = killAtNextCall(
      cloud,
      TOPICS.wakeups,
      ({ method, path }) => method === "PATCH" && path.endsWith("/prod-a"),
    );

    expect(await cloud.send({ type: "release.start", pipeline: PIPELINE, template: "v2" })).toMatchObject({
      accepted: true,
    });
    const hasSucceeded = () => world.events.some(({ type }) => type === "drover.release.succeeded");
    for (let steps = 0; steps < 120 && !hasSucceeded(); steps++) await world.advance(15_000);

    expect(hasSucceeded()).toBe(true);
    expect(emulators.functions.get(TOPICS.wakeups).pid).not.toBe(await killed);
    const made = world.simulator.vmLog.filter(({ kind, template }) => kind === "created" && template === "v2");
    expect(made.map(({ group }) => group)).toEqual(keys.flatMap((key) => [key, key]));
    for (const key of keys)
      expect(world.simulator.vmsOf(key)).toMatchObject(Array(2).fill({ template: "v2", healthy: true }));
  });

  test("a team's topic takes what its rule allows, and the journal has the refusal of the rest", {
    timeout: 300_000,
  }, async () => {
    const teams = { dev: { groups: ["shop-prod/*/staging"], commands: ["schedule.override"] } };
    const cloud = await emulatedCloud({ teams });
    const [staging, prod] = ["staging", "prod"].map((name) => `shop-prod/us-central1-a/${name}`);
    for (const name of ["staging", "prod"]) await cloud.send({ type: "group.apply", manifest: member(name) });
    for (const key of [staging, prod]) await cloud.settle(key);
    const empty = (group) =>
      cloud.send({ type: "schedule.override", group, size: 0, for: "2h", by: "dev" }, "drover-team-dev");

    expect([(await empty(staging)).reason, (await empty(prod)).reason]).toEqual(["Accepted", "NotAllowed"]);

    for (const key of [staging, prod]) await cloud.settle(key);
    expect([staging, prod].map((key) => cloud.world.simulator.vmsOf(key).length)).toEqual([0, 2]);
    expect(await cloud.world.store.readJournal({ subject: prod, by: "dev", limit: 10 })).toMatchObject([
      {
        type: "schedule.override",
        accepted: false,
        reason: "NotAllowed",
        via: "drover-team-dev",
        options: { size: 0 },
      },
    ]);
  });

  test("4,000 configs fit every limit, changing two touches two VMs, and Slack hears of it", {
    timeout: 400_000,
  }, async () => {
    const slack = await receiver((response) => answering(slack.requests.length === 1 ? 503 : 200, {})(response));
    const pushBytes = [];
    const cloud = await emulatedCloud({
      env: { DROVER_NOTIFICATIONS: JSON.stringify([{ format: "slack", secret: "slack" }]) },
      onPush: (_topic, push) => pushBytes.push(JSON.stringify(push).length),
    });
    const { simulator, apis, events } = cloud.world;
    await writeSecret(apis.transport, "projects/sandbox/secrets/slack", slack.url);

    expect(await cloud.send({ type: "group.apply", manifest: fleet() })).toMatchObject({ accepted: true });
    await cloud.settle(FLEET);
    expect(
      simulator.vmsOf(FLEET).filter((vm) => vm.status === "RUNNING" && vm.metadata.shard === vm.name),
    ).toHaveLength(4000);

    const before = simulator.vmLog.length;
    await cloud.send({ type: "group.apply", manifest: fleet(["fleet-7", "fleet-3999"]) });
    await cloud.settle(FLEET);
    await cloud.world.advance(31_000);

    expect(
      simulator.vmLog
        .slice(before)
        .map(({ vm }) => vm)
        .sort(),
    ).toEqual(["fleet-3999", "fleet-7"]);
    expect(simulator.vmsOf(FLEET).filter((vm) => vm.metadata.role === "primary")).toHaveLength(2);
    expect(Math.max(...pushBytes)).toBeLessThan(512_000);

    const firestore = emulatedFirestore(cloud.emulators.firestoreHost);
    const { docs: parts } = await firestore.collection(COLLECTIONS.parts).get();
    const { docs: groups } = await firestore.collection(COLLECTIONS.groups).get();
    await firestore.terminate();
    expect(parts).toHaveLength(Object.values(groups[0].get("parts")).flat().length);
    const sizes = [...parts.map((part) => part.get("data").length), JSON.stringify(groups[0].data()).length];
    expect(Math.max(...sizes)).toBeLessThan(2 ** 20);

    // The first notification was refused, and came again on a timer.
    expect(slack.requests.length).toBeGreaterThan(new Set(events.map(({ id }) => id)).size);
    expect(slack.requests.filter(({ body }) => body === slack.requests[0].body).length).toBeGreaterThan(1);
  });
});
