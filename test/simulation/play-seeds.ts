import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";

/** The script bundles the code and uses every core, which is several times faster than playing the seeds in a test. */
export async function playSeeds(count: number, ...flags: string[]) {
  const script = spawn("npm", ["run", "--silent", "simulate", "--", "--seeds", String(count), ...flags], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [report, [code]] = await Promise.all([text(script.stdout), once(script, "close")]);
  return {
    played: Number(/^(\d+) seeds in /m.exec(report)?.[1]),
    violations: report.match(/^Seed .*\n.*/gm) ?? [],
    code,
  };
}
