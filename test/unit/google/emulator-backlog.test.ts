import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { Backlog } from "../../../sandbox/emulators/backlog.ts";

const isQuiet = (backlog) => Promise.race([backlog.quiet().then(() => true), nextTurn(false)]);
const handle = (backlog, id, acknowledged = true) => backlog.handling(id, Promise.resolve(acknowledged));

test("the clock waits for a message, and then for what its function published", async () => {
  const fromFunctions = ["2"];
  const backlog = new Backlog(async () => fromFunctions.splice(0));

  await backlog.publishing(Promise.resolve("1"));
  expect(await isQuiet(backlog)).toBe(false);
  await handle(backlog, "1");
  expect(await isQuiet(backlog)).toBe(false);
  await handle(backlog, "2");
  expect(await isQuiet(backlog)).toBe(true);
});

test("it does not wait for a message that it hears of again after it was handled", async () => {
  const tapped = ["1"];
  const backlog = new Backlog(async () => tapped.splice(0));

  await handle(backlog, "1");
  await backlog.publishing(Promise.resolve("1"));

  expect(await isQuiet(backlog)).toBe(true);
});

test("it waits for a failed message to come again, but not for ever", async () => {
  const backlog = new Backlog(async () => []);

  for (const quiet of [false, false, true]) {
    await handle(backlog, "1", false);
    expect(await isQuiet(backlog)).toBe(quiet);
  }
});
