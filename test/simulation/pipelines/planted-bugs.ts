import type { Ports } from "../../../shared/engine/ports.ts";
import { membersOf, type Release } from "../../../shared/model/pipeline-record.ts";
import { savingWrongly } from "../planted-bugs.ts";
import type { Plant } from "../run.ts";
import type { Invariant } from "../violation.ts";

/** The running release is changed as it is loaded, or on its way to the store. */
function spoiling(when: "load" | "save", spoil: (release: Release) => void): (ports: Ports) => Ports {
  return (ports) => {
    const { load, save } = ports.store.pipelines;
    const spoilt: Partial<Ports["store"]["pipelines"]> = {
      async load(pipeline) {
        const stored = await load(pipeline);
        if (stored?.record.current) spoil(stored.record.current);
        return stored;
      },
      save(record, expected, ...rest) {
        if (record.current) spoil(record.current);
        return save(record, expected, ...rest);
      },
    };
    return { ...ports, store: { ...ports.store, pipelines: { ...ports.store.pipelines, [when]: spoilt[when] } } };
  };
}

const GOES_BACK = "a failed release goes back, and nothing else does";

/** Each with the invariant that must catch it. */
export const PLANTED_BUGS: Record<string, Plant & { breaks: Invariant }> = {
  "skipping-soaks": {
    breaks: "stages pass in order",
    ports: spoiling("load", ({ stages }) => {
      for (const stage of stages) delete stage.soak;
    }),
  },
  "skipping-held-stages": {
    breaks: "stages pass in order",
    ports: spoiling("load", (release) => {
      if (["Frozen", "Asleep"].includes(release.standing.phase)) release.stage += 1;
    }),
  },
  "ignoring-max-parallel": {
    breaks: "maxParallel holds",
    ports: spoiling("load", ({ stages }) => {
      for (const stage of stages) stage.maxParallel += 1;
    }),
  },
  "forgetting-passed-stages": {
    breaks: GOES_BACK,
    ports: spoiling("load", ({ stages, stage }) => {
      for (const member of membersOf({ stages: stages.slice(0, stage) })) if (!member.sent) delete member.engaged;
    }),
  },
  "undoing-other-peoples-rollouts": {
    breaks: GOES_BACK,
    ports: savingWrongly(({ pipelines = {}, rollouts: { stable } }) => {
      for (const { move } of Object.values(pipelines)) if (move && stable) move.over = stable.template;
    }),
  },
  "replacing-other-peoples-rollouts": {
    breaks: "a pipeline replaces no other rollout",
    ports: savingWrongly(({ pipelines = {}, rollouts: { current, stable } }) => {
      for (const membership of Object.values(pipelines)) {
        if (!current || !stable || membership.claim?.watch) continue;
        const { revision, template } = current;
        membership.move = { release: 0, revision, template, over: stable.template, wayBack: stable };
      }
    }),
  },
  "sending-each-command-once": {
    breaks: "a release ends or says what it waits for",
    ports: spoiling("save", (release) => {
      for (const { sent } of membersOf(release))
        if (sent && !sent.isRefused && sent.dueAt > sent.savedAt) sent.dueAt = 9e15;
    }),
  },
};
