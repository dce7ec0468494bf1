import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { renameSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { LOOPBACK_HOSTS } from "../../../sandbox/world.ts";
import { httpTransport } from "../../../shared/google/http/transport.ts";
import { HOUR, MINUTE, SECOND } from "../../../shared/time/duration.ts";
import { Cloud, PROJECT, ZONE } from "../cloud.ts";
import { missingNamespaces } from "../machines/guest.ts";
import type { Machine } from "../machines/machine.ts";
import { type Boot, type Machines, withMachines } from "../machines/machines.ts";

/*
 * A comparison needs minutes of data, and Prometheus's clock cannot be hurried. But it keeps the time that a target
 * gives a sample, and answers for the time that a query names. So the sandbox starts some hours ago, each process stamps
 * its samples with the sandbox's time, and that clock waits until Prometheus has scraped them.
 */

const HEAD_START_MS = 3 * HOUR;
const SAMPLE_EVERY_MS = 30 * SECOND;
const REQUESTS_PER_SAMPLE = 100;
const SPEED = 400;
const PATIENCE_MS = 2 * MINUTE;
const WEB_PORT = 8080;
const PROMETHEUS_PORT = 9090;

const CONFIG = {
  global: { scrape_interval: "200ms" },
  scrape_configs: [
    {
      job_name: "web",
      // The file gives the labels that Prometheus's own discovery of Compute Engine would.
      file_sd_configs: [{ files: ["targets.json"] }],
      relabel_configs: [
        { source_labels: ["__meta_gce_instance_name"], target_label: "instance_name" },
        { source_labels: ["__meta_gce_instance_id"], target_label: "instance_id" },
      ],
      // The Ops Agent's own metrics have no name.
      metric_relabel_configs: [
        { source_labels: ["__name__"], regex: "agent_.*", target_label: "instance_name", replacement: "" },
      ],
    },
  ],
};

export const missingPrometheus = spawnSync("prometheus", ["--version"]).error ? "needs Prometheus" : missingNamespaces;

/** What a template's process does. It fails no request unless `failEvery` is given. */
export interface Behaviour {
  failEvery?: number;
  getsNoTraffic?: boolean;
}

/** Runs `work` with a real process behind each VM of the zonal group `web`, and a real Prometheus that scrapes them. */
export function withScrapedGroup<T>(templates: Record<string, Behaviour>, work: (group: ScrapedGroup) => Promise<T>) {
  const settings = { webhookHosts: [...LOOPBACK_HOSTS] };
  const startTime = new Date(Date.now() - HEAD_START_MS).toISOString();
  const cloud = new Cloud({ startTime, settings, openPrometheus: httpTransport });
  const program = ({ vm, address }: Boot) => ({
    command: [process.execPath, join(import.meta.dirname, "web-server.mjs")],
    env: { ADDRESS: address, PORT: `${WEB_PORT}`, FAIL_EVERY: `${templates[vm.template].failEvery ?? Infinity}` },
  });
  const options = { group: `${PROJECT}/${ZONE}/web`, program, healthCheck: { port: WEB_PORT, path: "/alive" } };
  return withMachines(cloud, options, async (machines) => {
    settings.webhookHosts.push(machines.addressOf("prometheus"));
    const group = new ScrapedGroup(cloud, machines, templates);
    await group.waitUntil("Prometheus answers", async () => (await group.valueOf("vector(1)")) === 1);
    return work(group);
  });
}

export class ScrapedGroup {
  readonly cloud: Cloud;
  readonly url: string;

  private readonly machines: Machines;
  private readonly templates: Record<string, Behaviour>;
  private folder: string;
  private targets = "";
  private sampledAt = 0;

  constructor(cloud: Cloud, machines: Machines, templates: Record<string, Behaviour>) {
    this.cloud = cloud;
    this.machines = machines;
    this.templates = templates;
    this.url = `http://${machines.addressOf("prometheus")}:${PROMETHEUS_PORT}`;
    machines.startService("prometheus", ({ address, folder }) => {
      this.folder = folder;
      writeFileSync(join(folder, "prometheus.yml"), JSON.stringify(CONFIG));
      // It refuses a sample that is older than half a block.
      const flags = [`--web.listen-address=${address}:${PROMETHEUS_PORT}`, "--storage.tsdb.min-block-duration=24h"];
      return { command: ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data", ...flags] };
    });
  }

  runUntil(isDone: () => boolean): Promise<void> {
    const turn = async (): Promise<boolean> => {
      if (this.cloud.now - this.sampledAt >= SAMPLE_EVERY_MS) await this.sample();
      return isDone();
    };
    return this.machines.runUntil(turn, { speed: SPEED });
  }

  /** The first value of a query at the sandbox's time, read without Drover. Undefined if there is none. */
  async valueOf(query: string): Promise<number | undefined> {
    const parameters = new URLSearchParams({ query, time: String(this.cloud.now / SECOND) });
    const reply = await fetch(`${this.url}/api/v1/query?${parameters}`).catch(() => undefined);
    const text = await reply?.text();
    const value = reply?.ok ? JSON.parse(text).data.result[0]?.value[1] : undefined;
    return value === undefined ? undefined : Number(value);
  }

  async waitUntil(what: string, holds: () => Promise<boolean>): Promise<void> {
    const deadline = performance.now() + PATIENCE_MS;
    while (!(await holds())) {
      if (performance.now() > deadline)
        throw new Error(`Waited in vain until ${what}\n${this.machines.log.join("\n")}`);
      await sleep(100);
    }
  }

  private async sample(): Promise<void> {
    const at = this.cloud.now;
    const serving = this.machines.running.filter(({ isHealthy }) => isHealthy);
    this.sampledAt = at;
    if (serving.length === 0) return;
    this.announce(serving);
    for (const { vm, address } of serving) {
      const traffic = Array(this.templates[vm.template].getsNoTraffic ? 0 : REQUESTS_PER_SAMPLE).fill("/");
      await request(address, [...traffic, `/sample/${at}`]);
    }
    const isScraped = async () => (await this.valueOf(`count(sampled_at == ${at})`)) === serving.length;
    await this.waitUntil("every VM is scraped", isScraped);
  }

  private announce(serving: Machine[]): void {
    const targets = JSON.stringify(
      serving.map(({ vm, address }) => ({
        targets: [`${address}:${WEB_PORT}`],
        labels: { __meta_gce_instance_name: vm.name, __meta_gce_instance_id: vm.id },
      })),
    );
    if (targets === this.targets) return;
    this.targets = targets;
    writeFileSync(join(this.folder, "targets.new"), targets);
    renameSync(join(this.folder, "targets.new"), join(this.folder, "targets.json"));
  }
}

/** All on one connection and at once, which costs a small part of what `fetch` would. */
async function request(address: string, paths: string[]): Promise<void> {
  const socket = connect(WEB_PORT, address).resume();
  socket.end(paths.map((path) => `GET ${path} HTTP/1.1\r\nHost: web\r\n\r\n`).join(""));
  await once(socket, "close");
}
