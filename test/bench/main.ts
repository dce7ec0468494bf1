// npm run bench -- [--write] [NAME...]. With --write, the tables replace those in the docs.

import { readFileSync, writeFileSync } from "node:fs";
import { cpus, loadavg, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { bases } from "./bases.ts";
import { clusters } from "./clusters.ts";
import { coldStart } from "./cold-start.ts";
import { configs } from "./configs.ts";
import { cost } from "./cost.ts";
import { drift } from "./drift.ts";
import { install } from "./install.ts";
import { pipeline } from "./pipeline.ts";
import { preview } from "./preview.ts";
import { inProject } from "./programs.ts";
import { repair } from "./repair.ts";
import { markdownTable, resultsTable } from "./report.ts";
import { rollouts } from "./rollouts.ts";
import { rush } from "./rush.ts";
import { groups, vms } from "./scale.ts";
import { validate } from "./validate.ts";

const BENCHMARKS = {
  install,
  validate,
  bases,
  preview,
  "cold-start": coldStart,
  repair,
  drift,
  rollouts,
  rush,
  groups,
  vms,
  pipeline,
  cost,
  configs,
  clusters,
};

// Google's libraries probe the metadata address unless told not to.
process.env.METADATA_SERVER_DETECTION = "none";

function writeToPage(name, text, path = "docs/performance.md") {
  const block = new RegExp(`(<!-- bench ${name} -->\\n)[^]*?(<!-- end -->)`);
  const page = readFileSync(inProject(path), "utf8");
  if (!block.test(page)) throw new Error(`${path} has no <!-- bench ${name} --> block`);
  writeFileSync(
    inProject(path),
    page.replace(block, (_block, start, end) => `${start}${text}\n${end}`),
  );
}

function describeMachine() {
  const gibibytes = Math.round(totalmem() / 2 ** 30);
  return `${cpus().length} cores of an ${cpus()[0].model}, ${gibibytes} GiB of memory, Node ${process.versions.node}.`;
}

/** Prints a benchmark's tables, and gives what it missed. */
async function runOne(name, write) {
  const { title, page, missing, run } = BENCHMARKS[name];
  console.log(`\n## ${name}: ${title}\n`);
  if (missing) {
    console.log(`Skipped: ${missing}.`);
    return process.env.DROVER_REQUIRE_TOOLS === "1" ? [{ what: `${name}: a required tool is missing` }] : [];
  }
  const began = Date.now();
  const { rows, details } = await run();
  const text = [rows.length > 0 && resultsTable(rows), details && markdownTable(details)].filter(Boolean).join("\n\n");
  console.log(`${text}\n\nTook ${Math.round((Date.now() - began) / 1000)} s.`);
  if (write) writeToPage(name, text, page);
  const missed = rows.filter(({ met }) => met === false);
  return missed.map(({ measure, stricter }) => ({ what: `${name}: ${measure}`, stricter }));
}

const { values, positionals } = parseArgs({ options: { write: { type: "boolean" } }, allowPositionals: true });
const unknown = positionals.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown) {
  console.error(`There is no benchmark called ${unknown}. Choose from ${Object.keys(BENCHMARKS).join(", ")}.`);
  process.exit(2);
}

console.log(`${describeMachine()} Load average ${loadavg()[0].toFixed(1)}.`);
if (values.write) writeToPage("machine", describeMachine());
const misses = [];
for (const name of positionals.length > 0 ? positionals : Object.keys(BENCHMARKS)) {
  const failed = (error) => {
    console.error(error);
    return [{ what: `${name}: could not be measured` }];
  };
  misses.push(...(await runOne(name, values.write).catch(failed)));
}
console.log(misses.length === 0 ? "\nNo target was missed." : "\nMissed:");
for (const { what } of misses) console.log(`- ${what}`);
process.exitCode = misses.every(({ stricter }) => stricter) ? 0 : 1;
