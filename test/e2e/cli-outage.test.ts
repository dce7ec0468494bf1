import { expect, onTestFinished, test, vi } from "vitest";
import { cliSandbox, DB, db, WEB, web } from "../support/cli.ts";

const DOWN = new Error("the store is down");

/** Fails the reads that come over HTTP, and not those of the functions. */
async function withOutage() {
  const cli = await cliSandbox();
  const outage = { strikes: (_method: string, _body: string) => false, struck: 0, answer: undefined as unknown };
  const realFetch = globalThis.fetch;
  const spy = vi.spyOn(globalThis, "fetch").mockImplementation(async (url, init) => {
    const method = /\/sandbox\/store\/(\w+)/.exec(String(url))?.[1];
    if (!method || !outage.strikes(method, String(init?.body))) return realFetch(url, init);
    outage.struck += 1;
    if (outage.answer) return Response.json(outage.answer);
    return Response.json({ error: { message: DOWN.message } }, { status: 503 });
  });
  onTestFinished(() => spy.mockRestore());
  return { cli, outage };
}

test.each(["getReceipt", "load"])("a wait outlasts failures of %s, and warns once", async (failing) => {
  const { cli, outage } = await withOutage();
  outage.strikes = (method) => method === failing && outage.struck < 3;

  const { code, stderr } = await cli.runThrough("apply -f - --wait", { stdin: web() });

  expect({ code, struck: outage.struck }).toEqual({ code: 0, struck: 3 });
  expect(stderr.match(/the store is down/g)).toHaveLength(1);
  expect(cli.templatesOf(WEB)).toEqual({ v1: 4 });
});

test.each(["getReceipt", "load"])("when %s fails to the end, the timeout says why", async (failing) => {
  const { cli, outage } = await withOutage();
  outage.strikes = (method) => method === failing;

  const result = await cli.run("apply -f - --wait --timeout 2s -o json", { stdin: web() });
  await cli.advance("15m");

  expect(result.code).toBe(1);
  expect(result.json().results).toMatchObject([
    { state: "timedOut", reason: "ReadFailed", message: expect.stringContaining(DOWN.message) },
  ]);
  expect(cli.templatesOf(WEB)).toEqual({ v1: 4 });
});

test("a group that cannot be read does not hide how the others ended", async () => {
  const { cli, outage } = await withOutage();
  await cli.given(web(), db());
  outage.strikes = (method, body) => method === "load" && body.includes(DB);

  const result = await cli.run("pause --all --wait --timeout 2s -o json");

  expect(result.json().results).toMatchObject([
    { group: DB, reason: "ReadFailed" },
    { group: WEB, state: "done" },
  ]);
});

test("a wait whose record has vanished is not a success", async () => {
  const { cli, outage } = await withOutage();
  outage.strikes = (method) => method === "load";
  outage.answer = { result: null };

  const result = await cli.run("apply -f - --wait -o json", { stdin: web() });

  expect(result.code).toBe(1);
  expect(result.json().results).toMatchObject([{ state: "failed", reason: "NotFound" }]);
});

test("rollout status --wait gives the rollout as it was last read", async () => {
  const { cli, outage } = await withOutage();
  await cli.given(web());
  let loads = 0;
  outage.strikes = (method) => method === "load" && ++loads > 1;

  const result = await cli.run("rollout status web --wait --timeout 0.3s -o json");

  expect(result.json()).toMatchObject({ rollout: { revision: 1 }, outcome: { reason: "ReadFailed" } });
});

test.each([
  ["get web --watch", "v1 (4 ready)", "v1 (6 ready)"],
  ["get --watch", "4/4", "6/6"],
])("%s carries on after an outage", async (line, before, after) => {
  const { cli, outage } = await withOutage();
  await cli.given(web());
  const watching = cli.start(line);
  await vi.waitFor(() => expect(watching.seen.stdout).toContain(before), 30_000);

  outage.strikes = () => true;
  await vi.waitFor(() => expect(watching.seen.stderr).toContain(DOWN.message), 30_000);
  outage.strikes = () => false;
  await cli.given(web({ size: 6 }));

  await vi.waitFor(() => expect(watching.seen.stdout).toContain(after), 30_000);
  watching.interrupt();
  expect((await watching.finished).code).toBe(0);
});
