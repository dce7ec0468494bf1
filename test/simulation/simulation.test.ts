import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";

// The script bundles the code and uses every core, which is several times faster than playing the seeds here.
test("200 seeds break no invariant", { timeout: 900_000 }, async () => {
  const script = spawn("npm", ["run", "--silent", "simulate", "--", "--seeds", "200"], {
    stdio: ["ignore", "pipe", "inherit"],
  });

  const [report, [code]] = await Promise.all([text(script.stdout), once(script, "close")]);

  expect(report.match(/^Seed .*\n.*/gm) ?? []).toEqual([]);
  expect(report).toMatch(/^200 seeds in .*, 0 with a violation$/m);
  expect(code).toBe(0);
});
