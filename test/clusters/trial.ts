import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parse } from "yaml";
import type { Manifest } from "../../shared/manifest/types.ts";
import { Cloud, keyOf, PROJECT, REGION } from "../support/cloud.ts";
import type { Program } from "../support/machines/guest.ts";
import { type Boot, type Machines, withMachines } from "../support/machines/machines.ts";
import type { Cluster } from "./cluster.ts";
import { type Testimony, Witness } from "./witness.ts";

/** How much faster than real time the clock runs while no process is starting or stopping. */
const PACE = { speed: 20 };
/** Asked of the cluster before the rollout and after it, so that a gap at either end is counted. */
const WRITES_AT_EACH_END = 10;
const FORM_EVERY_MS = 500;

export interface Trial {
  cluster: Cluster;
  firstLeader: string;
  fault?: "leader is killed" | "template never starts";
  /** Changes the example, which is otherwise applied as it stands. */
  edit?(manifest: Manifest): Manifest;
  healthyAfterMs?: number;
}

export interface Outcome extends Testimony {
  /** The VMs in the order that they were replaced. */
  replaced: string[];
  /** The release that each member's process runs at the end. */
  releases: ("old" | "new")[];
  /** The one thing here that is Drover's own word. */
  phase: string | undefined;
}

/** Builds a real cluster from its example, and releases a new template while a client writes. */
export async function runTrial(trial: Trial, check: (outcome: Outcome) => void = () => {}): Promise<Outcome> {
  const { cluster, firstLeader, fault, edit = (manifest) => manifest, healthyAfterMs } = trial;
  const before: Manifest = edit(parse(readFileSync(new URL(`../../${cluster.example}`, import.meta.url), "utf8")));
  const group = keyOf(before);
  const [oldTemplate, newTemplate] = [before.spec.manager.instanceTemplate, `${before.metadata.name}-v2`];
  const after = structuredClone(before);
  after.spec.manager.instanceTemplate = newTemplate;

  const cloud = new Cloud();
  for (const template of [oldTemplate, newTemplate]) cloud.addTemplate(template, { bootSeconds: 0 });
  const killed = new Set<string>();

  function program(boot: Boot, machines: Machines): Program {
    const { command, ...rest } = cluster.program(boot, { machines, firstLeader });
    const isBroken = fault === "template never starts" && boot.vm.template === newTemplate;
    // A real VM takes longer to come back than the others take to give up on it.
    const delay = killed.delete(boot.vm.name) ? ["sh", "-c", `sleep ${cluster.failoverSeconds}; exec "$@"`, "sh"] : [];
    return { ...rest, command: [...delay, ...command, ...(isBroken ? ["--no-such-flag"] : [])] };
  }

  async function apply(manifest: Manifest): Promise<void> {
    const { accepted, message } = await cloud.apply(manifest);
    if (!accepted) throw new Error(`${cluster.example} was refused: ${message}`);
  }

  const isAtRest = () => cloud.statusOf(group).activity !== "working" && cloud.vms(group).every((vm) => vm.healthy);

  async function build(machines: Machines): Promise<void> {
    for (const name of cluster.members) {
      const address = { name, addressType: "INTERNAL", address: machines.addressOf(name) };
      cloud.request("POST", `projects/${PROJECT}/regions/${REGION}/addresses`, address);
    }
    await cloud.advance("10s");
    cluster.prepare?.({ machines, firstLeader });
    await apply(before);
    await machines.runUntil(isAtRest, PACE);
    await machines.runUntil(async () => {
      await sleep(FORM_EVERY_MS);
      return cluster.form({ machines, firstLeader }).catch(() => false);
    });
    cloud.forget();
  }

  async function release(machines: Machines, witness: Witness): Promise<void> {
    const seeWrites = (from = witness.writes) => machines.runUntil(() => witness.writes >= from + WRITES_AT_EACH_END);
    await witness.start();
    await seeWrites();
    await apply(after);
    if (fault === "leader is killed") {
      // One VM is through, and the second is still starting.
      await machines.runUntil(
        () => machines.running.filter(({ vm }) => vm.template === newTemplate).length === 2,
        PACE,
      );
      killed.add(firstLeader);
      await machines.kill(firstLeader);
    }
    await machines.runUntil(() => cloud.vmLog(group).length > 0 && isAtRest(), PACE);
    await seeWrites();
  }

  const options = { group, program, healthCheck: cluster.healthCheck, healthyAfterMs };
  return withMachines(cloud, options, async (machines) => {
    const witness = new Witness(cluster.members.map((name) => [name, cluster.connect(machines.addressOf(name))]));
    try {
      await build(machines);
      await release(machines, witness);
      const outcome: Outcome = {
        ...(await witness.testify()),
        replaced: cloud.vmLog(group, "recreated").map(({ vm }) => vm),
        releases: machines.running.map(({ vm }) => (vm.template === newTemplate ? "new" : "old")),
        phase: cloud.rolloutOf(group)?.phase,
      };
      check(outcome);
      return outcome;
    } catch (error) {
      error.message += `\nThe logs are in ${saveLogs(cloud, machines, group)}`;
      throw error;
    } finally {
      await witness.close();
    }
  });
}

function saveLogs(cloud: Cloud, machines: Machines, group: string): string {
  const folder = mkdtempSync(join(tmpdir(), "drover-cluster-logs-"));
  const drover = { vmLog: cloud.vmLog(group), logs: cloud.logs, events: cloud.events };
  writeFileSync(join(folder, "processes.log"), machines.log.join("\n"));
  writeFileSync(join(folder, "drover.json"), JSON.stringify(drover, null, 2));
  return folder;
}
