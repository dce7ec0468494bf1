import { expect, test } from "vitest";
import { placeIn } from "../../../shared/convert/kinds.ts";
import { importGroup } from "../../../shared/convert/pipeline/live.ts";
import { planApply } from "../../../shared/engine/groups/plan.ts";
import { sandboxWith } from "../../support/cloud.ts";
import { corpusFiles, corpusJson, corpusText, describeCorpus } from "../../support/corpus.ts";
import { attempt, converted } from "./support.ts";

describeCorpus("other projects' manifests", () => {
  test.each(corpusFiles("manifests"))("%s converts and converges", async (file) => {
    const { manifests, notes } = converted(corpusText(file));
    expect(manifests).toHaveLength(1);
    expect(notes).not.toContain("not carried");

    const [{ metadata, spec }] = manifests;
    const cloud = await sandboxWith(manifests);
    expect(cloud.conditionOf(metadata.name, "Synced")).toMatchObject({ status: "True" });
    expect(cloud.vms(metadata.name).length).toBeGreaterThan(0);
    expect(cloud.autoscalerOf(metadata.name) !== undefined).toBe(spec.autoscaler !== undefined);
  });

  test("a project that was left as a placeholder is the error", () => {
    const { notes, problems } = attempt(corpusText("manifests/kcc-zonal-igm.yaml"), {});
    expect(notes).toContain("${PROJECT_ID?}");
    expect(problems).toEqual([expect.stringMatching(/pass --project/)]);
  });

  test("a zonal autoscaler that targets a regional group follows the group", () => {
    const { manifests } = converted(corpusText("manifests/terraform-show-plan.json"));
    expect(manifests[0]).toMatchObject({
      metadata: { location: "europe-west9" },
      spec: { autoscaler: { name: "my-autoscaler" } },
    });
  });
});

function managersIn(value) {
  if (typeof value !== "object" || value === null) return [];
  return value.kind === "compute#instanceGroupManager" ? [value] : Object.values(value).flatMap(managersIn);
}

/** The bodies in an HTTP log, with the words that its scrubber replaced put back. */
function bodiesIn(log) {
  const restored = log
    .replaceAll("${networkID}", "default")
    .replaceAll("${projectNumber}", "123456")
    .replace(/\$\{(\w+)\}/g, (_, name) => name.toLowerCase());
  return [...restored.matchAll(/^\{$.*?^\}$/gms)].map(([body]) => JSON.parse(body));
}

function recordedGroups() {
  const logs = corpusFiles("recorded/http").filter((file) => file.endsWith(".log"));
  const sources = [
    ...corpusFiles("recorded/resources").map((file) => [file, corpusJson(file)]),
    ...logs.map((file) => [file, bodiesIn(corpusText(file))]),
  ];
  return sources.flatMap(([file, value]) => managersIn(value).map((manager, index) => [`${file} #${index}`, manager]));
}

/** Compute as the recording shows it. The recordings hold no VMs, so these are made up to match the group. */
function computeServing(manager, autoscaler) {
  const zone = manager.zone ?? manager.distributionPolicy.zones[0].zone;
  const names = Array.from({ length: manager.targetSize }, (_, index) => `${manager.baseInstanceName}-${index}`);
  const { instanceTemplate } = manager.versions[0];
  const instanceHealth = manager.autoHealingPolicies && [{ detailedHealthState: "HEALTHY" }];
  const running = { instanceStatus: "RUNNING", currentAction: "NONE", version: { instanceTemplate }, instanceHealth };
  return {
    getManager: async () => manager,
    getAutoscaler: async () => autoscaler,
    listManagedInstances: async () =>
      names.map((name) => ({ name, id: name, instance: `${zone}/instances/${name}`, ...running })),
    listInstances: async () => names.map((name) => ({ name, id: name, template: instanceTemplate })),
    listInstanceConfigs: async () => [],
    listResizeRequests: async () => [],
    getTemplate: async () => ({ disks: [] }),
  };
}

describeCorpus("groups recorded from Google Cloud", () => {
  const groups = recordedGroups();
  const plan = (compute, manifest) => planApply(compute, undefined, manifest, { now: Date.UTC(2027, 0, 4) });

  test("the recordings hold groups of every kind", () => {
    expect(groups.length).toBeGreaterThanOrEqual(12);
    expect(groups.some(([, manager]) => manager.statefulPolicy)).toBe(true);
    expect(groups.some(([, manager]) => manager.status.autoscaler)).toBe(true);
  });

  test.each(groups)("%s imports, and shows no false drift", async (_, asRecorded) => {
    // Some are GKE's node pools, which a plan refuses by name.
    const manager = JSON.parse(JSON.stringify(asRecorded).replace(/\bgk[e3]-/g, "pool-"));
    // No recording has a group together with its autoscaler, so one recorded elsewhere stands in.
    const [recorded] = corpusJson("recorded/http/autoscaler-list.json").body.items;
    const link = manager.status.autoscaler;
    const autoscaler = link && { ...recorded, name: placeIn(link).name, selfLink: link, target: manager.selfLink };
    const { manifests, notes, problems } = importGroup({
      id: placeIn(manager.selfLink),
      manager,
      autoscaler,
      configs: [],
    });
    expect({ notes, problems }).toEqual({ notes: [], problems: [] });

    const [manifest] = manifests;
    const compute = computeServing(manager, autoscaler);
    expect(await plan(compute, manifest)).toMatchObject({ changes: [], refusals: [] });

    manifest.spec.manager.description = "a real difference";
    expect((await plan(compute, manifest)).changes).toHaveLength(1);
  });
});
