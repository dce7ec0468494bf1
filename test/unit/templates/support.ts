import { planApply } from "../../../shared/engine/groups/plan.ts";
import { computeAdapter } from "../../../shared/google/compute/compute.ts";
import { Cloud, keyOf, PROJECT, webGroup } from "../../support/cloud.ts";

export const image = (name) => `projects/shop-images/global/images/${name}`;
export const FAMILY = image("family/web");
export const GLOBAL = `projects/${PROJECT}/global/instanceTemplates`;
export const QUICK = { steps: [{ canary: 1 }] };

/** `web`, with `spec.template` in place of a named template. */
export function madeGroup(template = {}, options = {}) {
  const manifest = webGroup({ rollout: QUICK, ...options });
  delete manifest.spec.manager.instanceTemplate;
  manifest.spec.template = JSON.parse(JSON.stringify({ from: "base", image: image("web-104"), ...template }));
  return manifest;
}

/** A strict cloud with the templates `base` and `v1`, and the images `web-104` to `web-106`. The last one is sick. */
export async function shopWith(manifests, options = {}) {
  const cloud = new Cloud({ strict: true, ...options });
  const properties = { metadata: { items: [{ key: "startup-script", value: "run" }] } };
  for (const name of ["base", "v1"]) cloud.addTemplate(name, { properties });
  cloud.request("POST", `projects/${PROJECT}/global/healthChecks`, { name: "alive", unhealthyThreshold: 10 });
  cloud.addImage("web-104", { family: "web" });
  cloud.addImage("web-105");
  cloud.addImage("web-106", { health: "failing" });
  for (const manifest of [manifests ?? []].flat()) {
    const receipt = await cloud.apply(manifest);
    if (!receipt.accepted) throw new Error(receipt.message);
  }
  await cloud.settle();
  cloud.forget();
  return cloud;
}

export const start = (cloud, fields, group = "web") => cloud.send({ type: "rollout.start", group, ...fields });

export async function release(cloud, fields, group = "web") {
  const receipt = await start(cloud, fields, group);
  await cloud.settle();
  return receipt;
}

export async function applied(cloud, manifest) {
  const receipt = await cloud.apply(manifest);
  await cloud.settle();
  return receipt;
}

/** Such as `{ "web-105": 3 }`. */
export function tallyOf(cloud, read = (vm) => vm.image, group = "web") {
  const counts = {};
  for (const vm of cloud.vms(group)) counts[read(vm)] = (counts[read(vm)] ?? 0) + 1;
  return counts;
}

export const imageAndTag = (vm) => `${vm.image} ${vm.metadata.tag ?? "-"}`;
export const templatesIn = (cloud, list = GLOBAL) => cloud.request("GET", list).body.items ?? [];
export const copiesIn = (cloud, list = GLOBAL) =>
  templatesIn(cloud, list).flatMap(({ name, description }) => (description.startsWith("Made by Drover") ? name : []));

export function plan(cloud, manifest) {
  const compute = computeAdapter(async (request) => cloud.simulator.peek(request));
  const record = cloud.simulator.groups().length > 0 ? cloud.recordOf(keyOf(manifest)) : undefined;
  return planApply(compute, record, manifest, { now: cloud.now });
}
