// npm run test:last-release -- [--sandbox today|released] [FILE...]
// Runs the last release's own command-line tests on today's command: against today's sandbox, then against the release's.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Command, Option } from "commander";
import { LAST_RELEASE, missingHistory, unpackLastRelease } from "../support/last-release.ts";
import { CORRECTIONS } from "./corrections.ts";

/** What today's code replaces in the release's tree. A link resolves to today's file, which imports only today's. */
const COMMAND = ["cli", "shared/google/clients.ts"];
const REPLACED = { today: [...COMMAND, "sandbox/server/start.ts"], released: COMMAND };

const program = new Command("npm run test:last-release --")
  .argument("[files...]", "only the release's test files whose paths hold one of these")
  .addOption(new Option("--sandbox <which>", "use only this sandbox").choices(Object.keys(REPLACED)))
  .parse();

function commandLineTests(folder) {
  const files = readdirSync(join(folder, "test"), { recursive: true }).map((file) => join("test", file));
  return files
    .filter((file) => file.endsWith(".test.ts") && readFileSync(join(folder, file), "utf8").includes("support/cli.ts"))
    .filter((file) => program.args.length === 0 || program.args.some((part) => file.includes(part)));
}

function correct(folder, { file, edits }) {
  let text = readFileSync(join(folder, file), "utf8");
  for (const [released, today] of Object.entries(edits)) {
    const parts = text.split(released);
    if (parts.length !== 2) throw new Error(`${file} must hold this exactly once: ${released}`);
    text = parts.join(today);
  }
  writeFileSync(join(folder, file), text);
}

function passes(sandbox) {
  console.log(
    `\n## The tests of ${LAST_RELEASE}, today's command and ${sandbox === "today" ? "today's" : "its"} sandbox`,
  );
  const folder = mkdtempSync(join(tmpdir(), "drover-release-"));
  try {
    unpackLastRelease(folder);
    for (const path of ["node_modules", ...REPLACED[sandbox]]) {
      rmSync(join(folder, path), { recursive: true, force: true });
      symlinkSync(resolve(path), join(folder, path));
    }
    for (const correction of CORRECTIONS) correct(folder, correction);
    const tests = commandLineTests(folder);
    if (tests.length === 0) throw new Error(`The release has no command-line test like ${program.args.join(" or ")}`);
    const vitest = ["node_modules/vitest/vitest.mjs", "run", ...tests];
    const env = { ...process.env, DROVER_SKIP_BUILD: "1" };
    return spawnSync(process.execPath, vitest, { cwd: folder, env, stdio: "inherit" }).status === 0;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const missing = missingHistory();
if (missing) program.error(`This ${missing}.`);
const { sandbox } = program.opts();
const results = (sandbox ? [sandbox] : Object.keys(REPLACED)).map(passes);
console.log("\nThe release's tests were corrected for these differences:");
for (const { why } of CORRECTIONS) console.log(`- ${why}`);
process.exitCode = results.every(Boolean) ? 0 : 1;
