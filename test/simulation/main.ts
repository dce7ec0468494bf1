import { fork } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { Command, InvalidArgumentError, Option } from "commander";
import { formatDuration } from "../../shared/time/duration.ts";
import { LAST_RELEASE, missingHistory } from "../support/last-release.ts";
import type { History } from "./histories/history.ts";
import { asTest, shrink } from "./histories/shrink.ts";
import { leavesToPlay, pipelineLeavesToPlay } from "./histories/unplayed.ts";
import { PLANTED_BUGS as PIPELINE_BUGS } from "./pipelines/planted-bugs.ts";
import * as ofPipelines from "./pipelines/simulate.ts";
import { PLANTED_BUGS as GROUP_BUGS } from "./planted-bugs.ts";
import { lastRelease } from "./releases.ts";
import type { Outcome } from "./simulate.ts";
import * as ofGroups from "./simulate.ts";
import { INVARIANTS, type Invariant } from "./violation.ts";

interface Options {
  seeds: number;
  from: number;
  jobs: number;
  seed?: number;
  trace?: true | string;
  upgrade?: boolean;
  pipelines?: boolean;
  plant?: string;
  only?: Invariant;
  shrink?: boolean;
  worker?: number;
}

type Played = Omit<Outcome, "history"> & { digest?: string };

const PLANTED_BUGS = { ...GROUP_BUGS, ...PIPELINE_BUGS };

function positive(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("Write a whole number above zero.");
  return Number(text);
}

const options = new Command("npm run simulate --")
  .description("Play seeded histories of commands and faults against the real handlers")
  .option("--seeds <count>", "how many seeds to play", positive, 10_000)
  .option("--from <seed>", "the first seed", positive, 1)
  .option("--jobs <count>", "processes to use", positive, availableParallelism())
  .option("--seed <seed>", "play only this one", positive)
  .option("--shrink", "with --seed, cut its history down to the least that still fails, and print that as a test")
  .addOption(new Option("--only <invariant>", "enforce no other invariant").choices(INVARIANTS))
  .option("--upgrade", `play the first part of each seed on release ${LAST_RELEASE}`)
  .addOption(new Option("--pipelines", "play releases through several groups").conflicts("upgrade"))
  .option(
    "--trace [file]",
    "with --seed, print everything that happens; to a file, write each seed's digest, or one seed's transcript",
  )
  .addOption(new Option("--plant <bug>", "play with a planted bug").choices(Object.keys(PLANTED_BUGS)))
  .addOption(new Option("--worker <number>").argParser(positive).hideHelp())
  .parse()
  .opts<Options>();

const { simulate, replay } = options.pipelines ? ofPipelines : ofGroups;
const traceFile = options.trace === true ? undefined : options.trace;

const whyNoUpgrade = options.upgrade && missingHistory();
if (whyNoUpgrade) {
  console.log(`Skipped: --upgrade ${whyNoUpgrade}`);
  process.exit();
}
const upgradeFrom = options.upgrade ? await lastRelease() : undefined;
const settings = { plant: PLANTED_BUGS[options.plant ?? ""], only: options.only, upgradeFrom };

function writeTrace(lines: string[]): void {
  if (traceFile) writeFileSync(traceFile, lines.map((line) => `${line}\n`).join(""));
}

async function playOne(seed: number): Promise<void> {
  const lines: string[] = [];
  const tracing = traceFile
    ? { transcribe: (line: string) => lines.push(line) }
    : options.trace && { trace: console.log };
  const history = options.shrink ? await shrunk(seed) : undefined;
  const playing = { ...settings, ...tracing };
  const outcome = await (history ? replay(history, playing) : simulate({ seed, ...playing }));
  writeTrace(lines);
  reportViolation(outcome);
  if (!outcome.violation) console.log(`Seed ${seed} broke no invariant`);
  else if (history) console.log(`\n${asTest(history, outcome.violation.invariant)}`);
}

async function shrunk(seed: number): Promise<History | undefined> {
  const { history, violation } = await simulate({ seed, ...settings });
  const failsAlike = async (shorter: History): Promise<boolean> =>
    kindOf((await replay(shorter, settings).catch(() => undefined))?.violation?.message) === kindOf(violation?.message);
  return violation && shrink(history, failsAlike);
}

/** A violation's message without its names and numbers, so that shrinking does not wander to another fault. */
function kindOf(message = ""): string {
  return message.replace(/\S*[-\d]\S*/g, "").slice(0, 120);
}

async function playShare(worker: number): Promise<void> {
  for (let index = worker - 1; index < options.seeds; index += options.jobs) {
    const hash = traceFile ? createHash("sha256") : undefined;
    const transcribe = hash && ((line: string) => hash.update(`${line}\n`));
    const { history: _history, ...outcome } = await simulate({ seed: options.from + index, ...settings, transcribe });
    process.send?.({ ...outcome, digest: hash?.digest("hex") } satisfies Played);
  }
}

async function playAll(): Promise<Played[]> {
  const outcomes: Played[] = [];
  const workers = Array.from({ length: options.jobs }, async (_, index) => {
    const worker = fork(new URL(import.meta.url), [...process.argv.slice(2), "--worker", String(index + 1)], {
      serialization: "advanced",
    });
    worker.on("message", (outcome: Played) => {
      outcomes.push(outcome);
      reportViolation(outcome);
      if (outcomes.length % 1000 === 0) console.error(`${outcomes.length} of ${options.seeds} seeds played`);
    });
    const [code] = await once(worker, "close");
    if (code !== 0) process.exitCode = 1;
  });
  await Promise.all(workers);
  writeTrace(outcomes.sort((a, b) => a.seed - b.seed).map(({ seed, digest }) => `${seed} ${digest}`));
  return outcomes;
}

function reportViolation({ seed, violation }: Played): void {
  if (!violation) return;
  process.exitCode = 1;
  const { plant, only, upgrade, pipelines } = options;
  const flags = [
    pipelines && "--pipelines",
    plant && `--plant ${plant}`,
    only && `--only "${only}"`,
    upgrade && "--upgrade",
    "--shrink --trace",
  ];
  console.log(
    `Seed ${seed}: ${violation.message}\n  npm run simulate -- --seed ${seed} ${flags.filter(Boolean).join(" ")}`,
  );
}

function summarize(outcomes: Played[]): void {
  const totals = new Map<string, number>();
  for (const [kind, count] of outcomes.flatMap(({ tally }) => Object.entries(tally))) {
    totals.set(kind, (totals.get(kind) ?? 0) + count);
  }
  for (const [kind, count] of [...totals].sort()) console.log(`${String(count).padStart(10)}  ${kind}`);

  const played = new Set(outcomes.flatMap((outcome) => [...outcome.played]));
  const leaves = options.pipelines ? pipelineLeavesToPlay() : leavesToPlay();
  const unplayed = leaves.filter((leaf) => !played.has(leaf));
  console.log(`Accepted commands had ${leaves.length - unplayed.length} of ${leaves.length} fields, choices and flags`);
  if (unplayed.length <= 10) for (const leaf of unplayed) console.log(`  not ${leaf}`);

  const times = outcomes.flatMap(({ convergedInMs }) => convergedInMs ?? []).sort((a, b) => a - b);
  const at = (share: number): string => formatDuration(times[Math.ceil(share * times.length) - 1] ?? 0);
  const failures = outcomes.filter(({ violation }) => violation).length;
  console.log(
    `From the end of the faults to the last change: median ${at(0.5)}, 99th percentile ${at(0.99)}, longest ${at(1)}`,
  );
  console.log(`${outcomes.length} seeds in ${formatDuration(performance.now())}, ${failures} with a violation`);
}

// A path that cannot be written is better found before the seeds are played.
if (!options.worker) writeTrace([]);

if (options.worker) await playShare(options.worker);
else if (options.seed) await playOne(options.seed);
else summarize(await playAll());
