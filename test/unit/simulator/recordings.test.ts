import { expect, test } from "vitest";
import { ComputeSimulator } from "../../../sandbox/compute/simulator.ts";
import { corpusJson, corpusText, describeCorpus } from "../../support/corpus.ts";
import { autohealing, cloud, START } from "./harness.ts";

// The recorder replaced names with placeholders, even the word "default" inside a field's name.
const placeholders = {
  projectId: "shop",
  networkID: "default",
  healthCheckID: "alive",
  instanceTemplateID: "v1",
  instanceGroupManagerID: "web",
};

function exchangesIn(file) {
  const log = corpusText(file).replace(/\$\{(\w+)\}/g, (whole, name) => placeholders[name] ?? whole);
  return log.split("\n---\n").map((block) => {
    const [sent, received] = block.trim().split(/^(?=\d{3} [A-Z])/m);
    const [, method, url] = /^(\w+) (\S+)/.exec(sent);
    const bodyOf = (text) => (text.includes("\n\n{") ? JSON.parse(text.slice(text.indexOf("\n\n{"))) : undefined);
    // The recording shows beta's fields under v1's URLs.
    const path = new URL(url).pathname.replace("/v1/", "/beta/");
    return { method, path, body: bodyOf(sent), status: Number(received.slice(0, 3)), answer: bodyOf(received) };
  });
}

/** Hides the values that differ from run to run, but not whether they are there. */
function comparable(resource) {
  const varies = /^(id|targetId|fingerprint|serviceAccount|creationTimestamp|insertTime|startTime)$/;
  const text = JSON.stringify(resource, (key, value) => {
    if (key === "zones") return value.map(({ zone }) => zone).sort();
    return varies.test(key) ? typeof value : value;
  });
  return JSON.parse(
    text.replaceAll("/compute/beta/", "/compute/v1/").replace(/operation-[\w-]+|\$\{operationID\}/g, "op"),
  );
}

const fieldsOf = (value, prefix = "") =>
  Object.entries(value)
    .flatMap(([key, item]) => (typeof item === "object" ? fieldsOf(item, `${prefix}${key}.`) : prefix + key))
    .sort();

describeCorpus("the simulator beside recordings of Compute Engine", () => {
  test.each(["zonal", "regional"])("answers the recorded %s inserts with the recorded defaults", (scope) => {
    const sim = new ComputeSimulator({ startTime: START, strict: true });
    const exchanges = exchangesIn(`recorded/http/kcc-${scope}-mig.http.log`);
    const inserts = exchanges.filter(({ method }) => method === "POST");
    expect(inserts).toHaveLength(3);

    for (const insert of inserts) {
      const operation = sim.request(insert).body;
      sim.advanceTo(sim.now + 3000);
      const read = exchanges.find(
        ({ path, status }) => path === `${insert.path}/${insert.body.name}` && status === 200,
      );
      expect(comparable(operation)).toEqual(comparable(insert.answer));
      expect(comparable(sim.request(read).body)).toEqual(comparable(read.answer));
    }
  });

  test("writes audit entries with the recorded fields", () => {
    const c = cloud().create();
    c.change("POST", "autoscalers", {
      name: "auto",
      target: c.group().selfLink,
      autoscalingPolicy: { maxNumReplicas: 3 },
    });
    const recorded = {
      instanceGroupManagers: corpusJson("recorded/audit/mig-insert-last.json").entries[0],
      autoscalers: corpusJson("recorded/audit/autoscaler-insert-last.json"),
    };
    for (const [collection, real] of Object.entries(recorded)) {
      const ours = c.audit.findLast((entry) => entry.protoPayload.methodName === `v1.compute.${collection}.insert`);
      expect(fieldsOf(ours)).toEqual(fieldsOf(real));
      expect(ours.resource.type).toBe(real.resource.type);
    }
  });

  test("shows a group that fails its health check as the recorded one looks", () => {
    const scopes = Object.values(corpusJson("recorded/resources/mig-zonal-verifying-2025.json").items);
    const [{ status, currentActions, updatePolicy }] = scopes.flatMap((scope) => scope.instanceGroupManagers ?? []);
    const c = cloud();
    c.sim.addTemplate("shop", "v1", { labels: { "sandbox-health": "failing" } });
    const ours = c.create({ targetSize: 2, ...autohealing(300) }).group();
    expect([ours.status, ours.currentActions, ours.updatePolicy]).toEqual([status, currentActions, updatePolicy]);
  });
});
