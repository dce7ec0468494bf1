import type { Json } from "../../../sandbox/compute/core/types.ts";
import { selectGroups } from "../../../shared/decide/pipeline/selection.ts";
import { parseCommand } from "../../../shared/model/parse-command.ts";
import { MINUTE, SECOND } from "../../../shared/time/duration.ts";
import { dbGroup, PROJECT, REGION, webGroup, ZONE } from "../../support/manifests.ts";
import { Dice } from "../dice.ts";
import { drawFaultRates, type FaultRates } from "../fault-rates.ts";
import { drawFlags } from "../histories/commands.ts";
import { drawBlock } from "../histories/draw.ts";
import { PIPELINE_COMMANDS, PIPELINE_SPEC } from "../histories/schema.ts";
import { COMMAND_WEIGHTS, type Setting, VALUES } from "../histories/values.ts";
import { START } from "../run.ts";

export type PipelineMove = ({ send: Json } | { faultRates: Partial<FaultRates> }) & { wait?: number };

export interface PipelineHistory {
  seed: number;
  operationSeconds?: number;
  moves: PipelineMove[];
}

const ERRORS = {
  name: "errors",
  promql: 'max by (instance_name) (error_ratio{instance_name=~"${instances}"})',
  max: 0.01,
};

/** What people do to a member in mid-release. */
const MEDDLING: [weight: number, type: string][] = [
  [4, "rollout.start"],
  [2, "rollout.abort"],
  [2, "rollout.undo"],
  [2, "rollout.pause"],
  [1, "rollout.resume"],
  [1, "rollout.promote"],
  [1, "rollout.retry"],
  [2, "group.pause"],
  [1, "group.resume"],
  [2, "schedule.override"],
];

/** Pipelines and their commands are drawn from the product's schemas. The groups are small, and differ in what can hold a stage. */
export function writeHistory(seed: number): PipelineHistory {
  const dice = new Dice(~seed);
  const groups = Array.from({ length: dice.between(2, 5) }, (_, index) => drawGroup(dice, index));
  const keys = groups.map(({ metadata }) => `${PROJECT}/${metadata.location}/${metadata.name}`);
  const setting = settingFor(dice, keys);
  const names = dice.chance(0.4) ? ["web", "patches"] : ["web"];
  const moves: PipelineMove[] = [
    ...groups.map((manifest) => ({ send: { type: "group.apply", manifest } })),
    ...names.map((name) => ({ send: drawPipelineCommand(setting, name, "pipeline.apply"), wait: 4 * MINUTE })),
  ];
  if (dice.chance(0.7)) moves.push({ faultRates: drawFaultRates(dice) });
  for (const name of names)
    moves.push({ send: drawPipelineCommand(setting, name, "release.start"), wait: dice.between(1, 2000) });

  for (let left = dice.between(0, 7); left > 0; left--) {
    const longest = dice.pick([5 * SECOND, MINUTE, 5 * MINUTE, 15 * MINUTE, 40 * MINUTE]);
    Object.assign(moves.at(-1) ?? {}, { wait: dice.between(1, longest) });
    moves.push({
      send: dice.chance(0.65) ? drawPipelineCommand(setting, dice.pick(names)) : meddle(setting, dice.pick(keys)),
    });
  }
  Object.assign(moves.at(-1) ?? {}, { wait: dice.between(1, 40) * MINUTE });
  return { seed, operationSeconds: dice.pick([1, 2, 15]), moves };
}

export function settingFor(dice: Dice, groups: string[]): Setting {
  let count = 0;
  const fresh = (): number => ++count;
  const kind = (): string =>
    dice.weighted([
      [30, "good"],
      [5, "sick"],
      [8, "buggy"],
      [1, "missing"],
    ]);
  const unused = { name: "web", regional: false, scale: 2, adopted: false, forLastRelease: false, vms: [], named: [] };
  return {
    ...{ ...unused, dice, groups, fresh, now: START, revision: 1, template: () => `${kind()}-${fresh()}` },
    get commands() {
      return fresh();
    },
  };
}

export function drawPipelineCommand(setting: Setting, name: string, given?: string): Json {
  const type = given ?? setting.dice.weighted(PIPELINE_COMMANDS.map((one) => [COMMAND_WEIGHTS[one] ?? 2, one]));
  const address =
    type === "pipeline.apply" ? { manifest: drawPipeline(setting, name) } : { pipeline: `${PROJECT}/${name}` };
  return { type, ...drawFlags(setting, type, address), ...address };
}

function drawPipeline(setting: Setting, name: string): Json {
  for (;;) {
    const spec = drawBlock(setting, { schema: PIPELINE_SPEC, path: "pipeline.spec", keys: [] });
    const manifest = { apiVersion: "drover/v1", kind: "Pipeline", metadata: { name, project: PROJECT }, spec };
    if (!("command" in parseCommand(JSON.stringify({ type: "pipeline.apply", manifest })))) continue;
    // Most would have an empty stage, and never release anything.
    const fleet = new Map(setting.groups?.map((group, index) => [group, labelsAt(index)]));
    if (selectGroups(spec, fleet).refusals.length === 0 || setting.dice.chance(0.03)) return manifest;
  }
}

function meddle({ dice, fresh }: Setting, group: string): Json {
  const type = dice.weighted(MEDDLING);
  if (type === "rollout.start")
    return { type, group, ...dice.pick([{ template: `good-${fresh()}` }, { metadata: { hotfix: `fix-${fresh()}` } }]) };
  if (type === "schedule.override") return { type, group, for: "30m", ...dice.pick([{ size: 0 }, { wake: true }]) };
  return { type, group };
}

/** The first group is staging, and the second is the first of production. */
function labelsAt(index: number): Record<string, string> {
  return { place: String(Math.min(index, 2)), ...(index > 0 && { prod: "yes" }) };
}

function drawGroup(dice: Dice, index: number) {
  const window = () => ({
    start: VALUES.start?.({ dice, now: START + dice.between(0, 30) * MINUTE } as Setting, []),
    duration: "40m",
  });
  const maybe = (chance: number, part: object) => (dice.chance(chance) ? part : {});
  const rollout = {
    steps: [{ canary: 1 }, dice.chance(0.15) ? { approve: true } : { bake: "1m" }],
    ...maybe(0.5, { checks: [ERRORS] }),
    ...maybe(0.15, { freeze: [window()] }),
    ...maybe(0.3, { onFailure: dice.pick(["rollback", "pause"]) }),
  };
  const options = {
    name: `app${index}`,
    labels: labelsAt(index),
    template: "good-0",
    size: dice.pick([1, 2, 2, 3]),
    rollout,
  };
  const sleeps = (how: object) => maybe(0.25, { schedules: [{ name: "nap", ...window(), ...how }] });
  return dice.weighted([
    [3, () => webGroup({ ...options, location: REGION, ...sleeps({ size: 0 }) })],
    [3, () => webGroup({ ...options, location: ZONE, ...sleeps({ standby: "stop" }) })],
    [3, () => dbGroup({ ...options, ...sleeps({ standby: "stop" }) })],
    [
      1,
      () =>
        webGroup({ ...options, location: ZONE, rollout: undefined, manager: { updatePolicy: { type: "PROACTIVE" } } }),
    ],
  ])();
}
