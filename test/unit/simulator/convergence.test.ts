import { expect, test } from "vitest";
import { Random } from "../../../sandbox/compute/core/random.ts";
import { defaultSwitches, flippedSwitches } from "../../../sandbox/compute/core/switches.ts";
import { autohealing, cloud, proactive, REGION, tally, template, ZONE } from "./harness.ts";

const recreating = proactive(0, 3, { replacementMethod: "RECREATE" });

/** Anything a person or a fault might do to the group. Refusals are part of the history. */
function movesOn(c, pick) {
  const someVm = () => pick(c.names()) ?? "nobody";
  const someTemplate = () => ({ instanceTemplate: template(pick(["v1", "v2", "v3", "bad"])) });
  const post = (verb, body) => c.send("POST", `${c.web}/${verb}`, body);
  const patch = (body) => c.send("PATCH", c.web, body);
  const state = (name) => ({ name, preservedState: { metadata: { role: pick(["a", "b"]) } } });
  const verbs = ["delete", "abandon", "recreate", "applyUpdatesTo", "stop", "start", "suspend", "resume"];
  return [
    () => patch({ targetSize: pick([0, 1, 4, 7, 9]) }),
    () => patch({ targetStoppedSize: pick([0, 2]), standbyPolicy: { mode: pick(["MANUAL", "SCALE_OUT_POOL"]) } }),
    () => patch({ versions: [someTemplate()] }),
    () => patch({ versions: [someTemplate(), { ...someTemplate(), targetSize: { fixed: pick([1, 3]) } }] }),
    () => patch(pick([recreating, proactive(3, pick([0, 3]), { replacementMethod: "SUBSTITUTE" })])),
    () => patch({ updatePolicy: { type: "OPPORTUNISTIC", minimalAction: pick(["NONE", "RESTART", "REPLACE"]) } }),
    () => patch({ updatePolicy: { instanceRedistributionType: pick(["NONE", "PROACTIVE"]) } }),
    () => patch({ allInstancesConfig: { properties: { labels: { team: pick(["a", "b"]) } } } }),
    () => post(`${pick(verbs)}Instances`, { instances: c.links([someVm()]) }),
    () => post(`${pick(verbs)}Instances`, { instances: c.links([someVm()]) }),
    () => post("createInstances", { instances: [state(pick(["a", "b"]))] }),
    () => post("updatePerInstanceConfigs", { perInstanceConfigs: [state(someVm())] }),
    () => post("deletePerInstanceConfigs", { names: [someVm()] }),
    () => c.send("DELETE", `/${c.links([someVm()])[0]}`),
    () => c.send("POST", `/${c.links([someVm()])[0]}/stop`),
    () => c.names().length > 0 && c.sim.crashVm(c.key, someVm()),
    () => c.sim.addFault({ type: "stock-out", zone: pick([ZONE, "us-central1-b"]) }),
    () => c.sim.clearFaults(),
  ];
}

function runHistory(seed) {
  const random = new Random(seed);
  const pick = (items) => items[random.below(items.length)];
  const c = cloud({ seed, location: pick([ZONE, REGION]), switches: pick([defaultSwitches, flippedSwitches]) });
  c.sim.addTemplate("shop", "bad", { labels: { "sandbox-health": "failing" } });
  c.create({ targetSize: 6, ...autohealing() });
  const moves = movesOn(c, pick);
  for (let step = 0; step < 40; step++) {
    pick(moves)();
    c.wait(pick([0, 3, 3, 8, 20, 200]));
  }

  c.sim.clearFaults();
  c.wait(60);
  c.patch({ versions: [{ instanceTemplate: template("good") }], ...recreating });
  c.post("resize", undefined, { size: "5" });
  c.wait(3600);

  const group = c.group();
  const { RUNNING, TERMINATED = 0, SUSPENDED = 0 } = tally(c.vms().map((vm) => vm.status));
  expect({
    seed,
    RUNNING,
    TERMINATED,
    SUSPENDED,
    templates: Object.keys(c.templates()),
    ...group.status,
  }).toMatchObject({
    seed,
    RUNNING: 5,
    TERMINATED: group.targetStoppedSize,
    SUSPENDED: group.targetSuspendedSize,
    templates: ["good"],
    isStable: true,
    versionTarget: { isReached: true },
    allInstancesConfig: { effective: true },
    stateful: { perInstanceConfigs: { allEffective: true } },
  });
  expect(c.sim.nextEventAt(), `seed ${seed}`).toBeUndefined();
}

test("after any history, a good template reaches every VM and the simulator goes quiet", () => {
  for (let seed = 1; seed <= 60; seed++) runHistory(seed);
});
