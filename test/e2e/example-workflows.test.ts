import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { describeUnless } from "../support/emulators.ts";

const [actionlint, shellcheck] = ["actionlint", "shellcheck"].map((name) =>
  join(process.env.DROVER_TOOLS ?? "", "bin", name),
);
const missing =
  process.env.DROVER_TOOLS && [actionlint, shellcheck].every(existsSync)
    ? undefined
    : "set DROVER_TOOLS to a prefix that holds conda-forge's actionlint and shellcheck";

const WORKFLOWS = readdirSync("examples", { recursive: true, encoding: "utf8" })
  .map((name) => join("examples", name))
  .filter((path) => /\.ya?ml$/.test(path) && /^jobs:/m.test(readFileSync(path, "utf8")));

function lint(input: string) {
  const { status, stdout, stderr } = spawnSync(actionlint, ["-oneline", "-shellcheck", shellcheck, "-"], { input });
  return { status, output: `${stdout}${stderr}` };
}

describeUnless(missing, "actionlint", () => {
  test.each(WORKFLOWS)("passes %s", (path) => {
    expect(lint(readFileSync(path, "utf8"))).toEqual({ status: 0, output: "" });
  });

  test("catches a title that is pasted into a script, and a variable without quotes", () => {
    const steps = [{ run: `echo "\${{ github.event.pull_request.title }}"` }, { run: "drover get $GROUP" }];
    const workflow = { on: "pull_request", jobs: { bad: { "runs-on": "ubuntu-latest", steps } } };

    const { status, output } = lint(JSON.stringify(workflow));

    expect(status).toBe(1);
    expect(output).toContain("potentially untrusted");
    expect(output).toContain("SC2086");
  });
});
