import { defaultSwitches, flippedSwitches } from "../../../sandbox/compute/core/switches.ts";
import { acceptCommand } from "../../../shared/engine/handlers/accept.ts";
import { topicOf } from "../../../shared/model/commands.ts";
import { type Cloud, sandboxWith, webGroup } from "../../support/cloud.ts";
import type { GroupOptions } from "../../support/manifests.ts";

export const SWITCHES = { default: defaultSwitches, flipped: flippedSwitches };
export const STRATEGIES = ["proportional", "ordered"];
/** Both strategies, under both readings of what is unknown about Compute. */
export const WAYS = STRATEGIES.flatMap((strategy) => Object.keys(SWITCHES).map((switches) => ({ strategy, switches })));

export const GATED = { steps: [{ canary: 1 }, { approve: true }] };
export const BAKED = { steps: [{ canary: 1 }, { bake: "5m" }] };

interface Given extends GroupOptions {
  strategy?: string;
  switches?: string;
}

/** The group `web` at rest on `v1`: four VMs unless told otherwise. The template `bad` never becomes healthy. */
export async function given({ strategy, switches = "default", ...options }: Given = {}) {
  const usual = {
    size: options.autoscaler ? undefined : 4,
    rollout: BAKED,
    disruption: strategy === "ordered" ? { minReady: "10s" } : undefined,
  };
  const manifest = (changes: GroupOptions = {}) => webGroup({ ...usual, ...options, ...changes });
  const cloud = await sandboxWith(manifest(), { switches: SWITCHES[switches] });
  cloud.addTemplate("bad", { health: "failing" });
  return { cloud, manifest, ...controls(cloud, "web") };
}

export function controls(cloud: Cloud, group: string) {
  /** Sends `rollout.VERB` a second after whatever came before. */
  const tell = async (verb: string, fields = {}) => {
    await cloud.advance("1s");
    return cloud.send({ type: `rollout.${verb}`, group, ...fields });
  };
  const start = (template: string, fields = {}) => tell("start", { template, ...fields });
  const reach = (phase: string, limit = "1h") =>
    cloud.advanceUntil(() => cloud.rolloutOf(group)?.phase === phase, limit);
  return {
    tell,
    start,
    reach,
    templates: () => cloud.templatesOf(group),
    rollout: () => cloud.rolloutOf(group),
    history: () => cloud.historyOf(group).map(({ template, outcome }) => `${template} ${outcome}`),
    vmOn: (template: string) => cloud.vms(group).filter((vm) => vm.template === template)[0].name,
    baking: () => cloud.advanceUntil(() => cloud.rolloutOf(group)?.reason === "Baking", "1h"),
    /** What `--wait` would make of the command now. */
    stateOf: (receipt) => cloud.outcomeOf(receipt).state,
    mostOn: (template: string) => cloud.track(group, (vms) => vms.filter((vm) => vm.template === template).length),
    healthy: () => cloud.track(group, (vms) => vms.filter((vm) => vm.healthy).length),

    /** Rolls a template out to the end. */
    async ship(template: string) {
      await start(template);
      await tell("promote", { full: true });
      await reach("Succeeded");
      await cloud.settle();
    },

    /** Publishes `rollout.VERB` now, and gives a function that delivers it. */
    async delayed(verb: string, fields = {}) {
      await cloud.advance("1s");
      const command = { type: `rollout.${verb}`, group: cloud.keyOf(group), ...fields };
      const publishTime = cloud.now;
      const messageId = `late-${verb}-${publishTime}`;
      const topic = topicOf(command.type);
      return async () => {
        await acceptCommand(cloud.world.ports, {
          topic,
          messageId,
          publishTime,
          body: { text: JSON.stringify(command) },
        });
        return cloud.world.store.getReceipt(topic, messageId);
      };
    },
  };
}
