import { describePipeline } from "../../shared/decide/pipeline/describe.ts";
import { type Cloud, sandboxWith, webGroup, ZONE } from "./cloud.ts";

export const PIPELINE = "shop-prod/web";

export function pipeline(stages: object[], spec = {}, name = "web") {
  return {
    apiVersion: "drover/v1",
    kind: "Pipeline",
    metadata: { name, project: "shop-prod" },
    spec: { stages, ...spec },
  };
}

/** Two VMs of `v1` in one zone, labelled with the part of its name before any hyphen, with a short canary. */
export function member(name: string, options = {}) {
  const rollout = { steps: [{ canary: 1 }, { bake: "2m" }], ...options.rollout };
  return webGroup({ name, location: ZONE, size: 2, labels: { env: name.split("-")[0] }, ...options, rollout });
}

export const STAGES = [
  { name: "staging", selector: "env=staging" },
  { name: "prod", selector: "env=prod" },
];

export const withStage = (name: string, fields: object) =>
  STAGES.map((stage) => (stage.name === name ? { ...stage, ...fields } : stage));

/** Drives one pipeline. Each of `groups` is a manifest, or the name of a plain member. */
export async function pipelineWith(groups, stages = STAGES, spec = {}, options = {}) {
  const cloud = await sandboxWith(
    groups.map((one) => (typeof one === "string" ? member(one) : one)),
    options,
  );
  return { cloud, ...(await addPipeline(cloud, pipeline(stages, spec))) };
}

export async function addPipeline(cloud: Cloud, manifest) {
  const key = `shop-prod/${manifest.metadata.name}`;
  const applied = await cloud.send({ type: "pipeline.apply", manifest });
  if (!applied.accepted) throw new Error(applied.message);
  const record = async () => (await cloud.world.store.pipelines.load(key)).record;
  const status = async () => describePipeline(await record()).status;
  return {
    record,
    status,
    release: (verb: string, fields = {}) => cloud.send({ type: `release.${verb}`, pipeline: key, ...fields }),
    /** Moves the clock until the release has this phase, and gives its view. */
    async until(phase: string, limitMinutes = 240) {
      for (const end = cloud.now + limitMinutes * 60_000; ; await cloud.advance("5s")) {
        const { release } = await status();
        if (release?.phase === phase) return release;
        if (cloud.now > end) throw new Error(`It never became ${phase}: ${JSON.stringify(release, null, 1)}`);
      }
    },
  };
}

/** What each group's VMs run, such as `{ staging: "v2", prod: "v1,v2" }`. */
export function running(cloud: Cloud, what: "template" | "image" = "template") {
  const entries = cloud.simulator.groups().map((key) => {
    const values = new Set(cloud.vms(key).map((vm) => vm[what]));
    return [key.split("/")[2], [...values].sort().join()];
  });
  return Object.fromEntries(entries);
}

export const phasesOf = (release) =>
  Object.fromEntries(
    release.stages.flatMap(({ groups }) => groups.map(({ group, phase }) => [group.split("/")[2], phase])),
  );
