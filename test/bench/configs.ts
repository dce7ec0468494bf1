import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { MINUTE } from "../../shared/time/duration.ts";
import { group, PROJECT, ZONE } from "../support/manifests.ts";
import { missingTools, openTofu } from "../support/real-clients.ts";
import { times } from "./fleet.ts";
import { withSandbox } from "./paced-sandbox.ts";
import { DROVER, inScratchFolder, runNode, secondsFor } from "./programs.ts";
import { figure, median, versus } from "./report.ts";

const CONFIGS = 200;
const ROUNDS = 3;
const SET_UP_SPEED = 20;
const GROUP = `${PROJECT}/${ZONE}/db`;

const DEFAULTS = { flags: [] };
/** Skipping the refresh makes the peer blind to outside changes, which Drover is not, but people do it for speed. */
const TUNINGS = [
  { pollInterval: "250ms", flags: ["-parallelism=200", "-refresh=false"] },
  { pollInterval: "1s", flags: ["-parallelism=200", "-refresh=false"] },
  { pollInterval: "1s", flags: ["-parallelism=200"] },
  { pollInterval: "250ms", flags: ["-parallelism=50"] },
];

const resources = (release) => `
resource "google_compute_instance_group_manager" "db" {
  name               = "db"
  zone               = "${ZONE}"
  base_instance_name = "db"
  version {
    instance_template = "projects/${PROJECT}/global/instanceTemplates/v1"
  }
}

resource "google_compute_per_instance_config" "db" {
  count                  = ${CONFIGS}
  name                   = "db-\${count.index}"
  zone                   = "${ZONE}"
  instance_group_manager = google_compute_instance_group_manager.db.name
  preserved_state {
    metadata = { release = "${release}" }
  }
}
`;

function manifest(release) {
  const instances = times(CONFIGS, (index) => [`db-${index}`, { preservedState: { metadata: { release } } }]);
  return group({ name: "db", template: "v1", instances: Object.fromEntries(instances) });
}

/** For both sides, done means that the command has exited and every VM has the new value. None may restart. */
async function timeChange({ world, atSpeed }, release, command) {
  await world.advance(MINUTE);
  world.simulator.resetCalls();
  const changed = () => world.simulator.vmsOf(GROUP).filter(({ metadata }) => metadata.release === release);
  const timed = await atSpeed(1, async () => {
    const exitSeconds = await secondsFor(command);
    const giveUpAt = world.now + MINUTE;
    const laterSeconds = await secondsFor(async () => {
      while (changed().length < CONFIGS && world.now < giveUpAt) await sleep(20);
    });
    return { exitSeconds, seconds: exitSeconds + laterSeconds };
  });
  const good = changed().filter(({ startCount }) => startCount === 1).length;
  if (good !== CONFIGS) throw new Error(`Only ${good} VMs took the new metadata without a restart`);
  return { ...timed, calls: world.simulator.calls.length };
}

async function medianOf(rounds, change) {
  const runs = [];
  for (let round = 0; round < rounds; round++) runs.push(await change());
  return runs.find(({ seconds }) => seconds === median(runs.map((run) => run.seconds)));
}

function droverRun() {
  return withSandbox((sandbox) =>
    inScratchFolder(async (folder) => {
      const file = join(folder, "db.json");
      const apply = () => runNode([DROVER, "apply", "-f", file, "--wait"], { DROVER_ENDPOINT: sandbox.endpoint });
      let releases = 0;
      writeFileSync(file, JSON.stringify(manifest("r0")));
      await sandbox.atSpeed(SET_UP_SPEED, apply);
      return medianOf(ROUNDS, () => {
        const release = `r${++releases}`;
        writeFileSync(file, JSON.stringify(manifest(release)));
        return timeChange(sandbox, release, apply);
      });
    }),
  );
}

function peerRuns() {
  return withSandbox(async (sandbox) => {
    const tofu = await openTofu({ endpoint: sandbox.endpoint, project: PROJECT });
    let releases = 0;
    function prepare({ pollInterval, flags }) {
      const release = `r${releases++}`;
      const setting = pollInterval ? `poll_interval = "${pollInterval}"` : "";
      tofu.write("tuning_override.tf", `provider "google" {\n  ${setting}\n}\n`);
      tofu.write("main.tf", resources(release));
      return [release, () => tofu.apply(...flags)];
    }
    const change = (settings) => timeChange(sandbox, ...prepare(settings));

    try {
      const [, create] = prepare(TUNINGS[0]);
      await sandbox.atSpeed(SET_UP_SPEED, create);
      const tuned = [];
      for (const tuning of TUNINGS) tuned.push({ ...tuning, ...(await change(tuning)) });
      return { tuned, defaults: await change(DEFAULTS) };
    } finally {
      await tofu.close();
    }
  });
}

export const configs = {
  title: `Change metadata on ${CONFIGS} per-instance configs`,
  missing: missingTools(["tofu"]),
  async run() {
    const drover = await droverRun();
    const { defaults, tuned } = await peerRuns();
    const best = (key) => ({
      value: drover[key],
      other: Math.min(...tuned.map((run) => run[key])),
      of: "peer, best tuning",
    });
    const usual = (key) => ({ value: drover[key], other: defaults[key], of: "peer, defaults" });
    const describe = ({ pollInterval, flags, exitSeconds, seconds, calls }) => [
      `\`${pollInterval}\``,
      `\`${flags.join(" ")}\``,
      figure(exitSeconds, "s"),
      figure(seconds, "s"),
      figure(calls),
    ];
    return {
      rows: [
        versus("Compute calls", { ...usual("calls"), atMost: 1 / 50 }),
        versus("Compute calls", { ...best("calls"), atMost: 1 / 50 }),
        versus("Time", { ...usual("seconds"), unit: "s", atMost: 1 / 20 }),
        versus("Time", { ...best("seconds"), unit: "s", below: 1 }),
      ],
      details: [
        ["Peer's `poll_interval`", "Flags", "Exits after", "Done after", "Compute calls"],
        ...tuned.map(describe),
      ],
    };
  },
};
