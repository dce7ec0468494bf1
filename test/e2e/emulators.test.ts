import { expect, test } from "vitest";
import { emulatedFirestore } from "../../sandbox/emulators/emulated-firestore.ts";
import { COLLECTIONS } from "../../shared/google/firestore/layout.ts";
import { writeSecret } from "../../shared/google/secrets/secrets.ts";
import { emulatedCloud } from "../support/emulated-cloud.ts";
import { describeWithEmulators } from "../support/emulators.ts";
import { convergeThroughKills } from "../support/killed-function.ts";
import { group, REGION } from "../support/manifests.ts";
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
