import { expect, test } from "vitest";
import { asTest, shrink } from "./histories/shrink.ts";
import { PLANTED_BUGS } from "./planted-bugs.ts";
import { replay, simulate } from "./simulate.ts";

test("a seed's history plays again as it went", async () => {
  const [first, second] = [[], []];

  const { history } = await simulate({ seed: 7, trace: (line) => first.push(line) });
  await replay(JSON.parse(JSON.stringify(history)), { trace: (line) => second.push(line) });

  expect(first.length).toBeGreaterThan(20);
  expect(second).toEqual(first);
});

test("a failing history shrinks to the moves that matter, and is printed as a test that fails", async () => {
  const options = { plant: PLANTED_BUGS["forgetting-pauses"], only: "a pause holds" };
  const manager = { instanceTemplate: "good-0", targetSize: 3, description: "plays no part" };
  const history = {
    seed: 1,
    operationSeconds: 15,
    flipped: ["idSurvivesRecreation"],
    moves: [
      { apply: { manager, disruption: { minReady: "30s" } }, wait: 480_000 },
      { send: { type: "rollout.restart" }, wait: 600_000 },
      { send: { type: "group.pause" }, wait: 1234 },
      { load: 5 },
      { apply: { manager: { namedPorts: [{ name: "http", port: 80 }] } }, wait: 60_000 },
    ],
  };

  const short = await shrink(history, async (one) => (await replay(one, options)).violation !== undefined);

  expect(short.moves.map(({ wait: _wait, ...deed }) => deed)).toEqual([
    { apply: { manager: { instanceTemplate: "good-0" } } },
    { send: { type: "group.pause" } },
    { apply: { manager: { namedPorts: [{ name: "http", port: 80 }] } } },
  ]);
  const pasted = new Function("test", "replay", "expect", `return ${asTest(short, "a pause holds")}`);
  const run = (given) =>
    pasted(
      (_title, body) => body(),
      (one) => replay(one, given),
      expect,
    );
  await expect(run(options)).rejects.toThrow("a pause holds");
  await run({});
});
