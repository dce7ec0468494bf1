import { describe, expect, test, vi } from "vitest";
import { cliSandbox, DB, db, WEB, web } from "../support/cli.ts";

const GATED = [{ canary: 1 }, { approve: true }, { canary: 2 }, { approve: true }];
const ERRORS = { name: "errors", promql: 'error_ratio{instance_name=~"${instances}"}', max: 0.01 };

async function withRollout(rollout: object) {
  const cli = await cliSandbox();
  await cli.given(web({ spec: { rollout } }));
  return cli;
}

describe("rollout", () => {
  test("a wait exits 3 at each gate, and promote opens one at a time", async () => {
    const cli = await withRollout({ steps: GATED });

    const held = await cli.runThrough("rollout start web --template v2 --wait");
    expect(held).toMatchObject({ code: 3, stdout: expect.stringContaining("drover rollout promote") });
    expect(cli.templatesOf(WEB)).toEqual({ v1: 3, v2: 1 });
    expect((await cli.run("rollout status web")).code).toBe(0);
    expect((await cli.run("rollout status web --wait")).code).toBe(3);

    expect((await cli.runThrough("rollout promote web --wait")).code).toBe(3);
    expect(cli.templatesOf(WEB)).toEqual({ v1: 2, v2: 2 });

    expect((await cli.runThrough("rollout promote web --wait")).code).toBe(0);
    expect(cli.templatesOf(WEB)).toEqual({ v2: 4 });
    expect((await cli.run("rollout status web --wait -o json")).json()).toMatchObject({
      rollout: { phase: "Succeeded" },
      outcome: { state: "done" },
    });
  });

  test("a promote that arrives late cannot open the next gate", async () => {
    const cli = await withRollout({ steps: GATED });
    await cli.runThrough("rollout start web --template v2 --wait");
    const published = vi.spyOn(cli.world, "publish");

    await cli.runThrough("rollout promote web --wait");
    const [topic, { data = "" }] = published.mock.calls[0];
    cli.world.publishJson(topic, { ...JSON.parse(Buffer.from(data, "base64").toString()), id: "second-approver" });
    await cli.advance("30m");

    expect(cli.templatesOf(WEB)).toEqual({ v1: 2, v2: 2 });
  });

  test("--rollout names the one that is meant, and --full skips the rest", async () => {
    const cli = await withRollout({ steps: GATED });
    const [{ revision }] = (await cli.run("rollout start web --template v2 -o json")).json().results;
    await cli.runThrough("rollout start web --template v3 --wait");

    expect((await cli.run(`rollout abort web --rollout ${revision}`)).code).toBe(1);
    expect((await cli.runThrough("rollout promote web --full --wait")).code).toBe(0);
    expect(cli.templatesOf(WEB)).toEqual({ v3: 4 });
  });

  test("a bad release exits 1, shows the check's value, and can be retried once it is fixed", async () => {
    const cli = await withRollout({ steps: [{ canary: 1 }, { bake: "5m" }], checks: [ERRORS] });
    cli.world.simulator.addTemplate("shop-prod", "v2", { labels: { "sandbox-error-percent": "20" } });

    const result = await cli.runThrough("rollout start web --template v2 --wait");
    await cli.advance("15m");

    expect(result.code).toBe(1);
    expect(result.stderr).toMatch(/check errors fail .*0\.\d/);
    expect(cli.templatesOf(WEB)).toEqual({ v1: 4 });
    expect((await cli.run("history web")).stdout).toMatch(/v2 .*Failed .*errors/);

    cli.world.simulator.addTemplate("shop-prod", "v2");
    expect((await cli.runThrough("rollout retry web --wait")).code).toBe(0);
    expect(cli.templatesOf(WEB)).toEqual({ v2: 4 });
  });

  test("a wait exits 4 when a newer release takes over, and an older build is refused", async () => {
    const cli = await withRollout({ steps: [{ canary: 1 }, { bake: "5m" }] });

    const waiting = cli.start("rollout start web --template v2 --sequence 7 --wait");
    await vi.waitFor(() => expect(waiting.seen.stderr).toContain("v2"), 30_000);
    await cli.advance("10s");
    await cli.run("rollout start web --template v3 --sequence 9");

    expect((await waiting.finished).code).toBe(4);
    expect((await cli.run("rollout start web --template v4 --sequence 8")).code).toBe(1);
    expect((await cli.run("rollout start web --template v4 --sequence 8 --wait")).code).toBe(4);
    await cli.advance("1h");
    expect(cli.templatesOf(WEB)).toEqual({ v3: 4 });
  });

  test("pause holds it, resume carries on, and abort goes back", async () => {
    const cli = await withRollout({ steps: [{ canary: 1 }, { bake: "5m" }, { approve: true }] });
    await cli.run("rollout start web --template v2");

    expect((await cli.runThrough("rollout pause web --wait")).code).toBe(0);
    await cli.advance("1h");
    expect((await cli.run("rollout status web -o json")).json().rollout.phase).toBe("Paused");

    expect((await cli.runThrough("rollout resume web --wait")).code).toBe(3);
    expect((await cli.runThrough("rollout abort web --wait")).code).toBe(0);
    expect(cli.templatesOf(WEB)).toEqual({ v1: 4 });
  });

  test("undo goes to the revision before, or to the one named", async () => {
    const cli = await withRollout({ steps: [] });
    for (const template of ["v2", "v3"]) await cli.runThrough(`rollout start web --template ${template} --wait`);

    expect((await cli.runThrough("rollout undo web --wait")).code).toBe(0);
    expect(cli.templatesOf(WEB)).toEqual({ v2: 4 });

    const { revisions } = (await cli.run("history web -o json")).json();
    const first = revisions.find(({ template }) => template === "v1").revision;
    expect((await cli.runThrough(`rollout undo web --to-revision ${first} --wait`)).code).toBe(0);
    expect(cli.templatesOf(WEB)).toEqual({ v1: 4 });
  });

  test("a freeze holds a release unless it says --ignore-freeze", async () => {
    const cli = await withRollout({ freeze: [{ start: "0 0 * * MON", duration: "48h" }] });

    expect((await cli.runThrough("rollout start web --template v2 --wait")).code).toBe(3);
    expect(cli.templatesOf(WEB)).toEqual({ v1: 4 });

    expect((await cli.runThrough("rollout start web --template v3 --ignore-freeze --wait")).code).toBe(0);
    expect(cli.templatesOf(WEB)).toEqual({ v3: 4 });
  });

  test("restart boots every VM once more", async () => {
    const cli = await cliSandbox();
    await cli.given(db());

    expect((await cli.runThrough("rollout restart db --wait")).code).toBe(0);

    expect(cli.world.simulator.vmsOf(DB).map((vm) => vm.startCount)).toEqual([2, 2]);
  });

  test("abort calls off a restart, even of an adopted group that has had no rollout", async () => {
    const cli = await cliSandbox();
    await cli.given(db());
    await cli.run("delete db --orphan");
    await cli.given(db());

    await cli.run("rollout restart db");
    expect((await cli.run("rollout abort db")).code).toBe(0);
    await cli.advance("1h");

    expect(cli.world.simulator.vmsOf(DB).map((vm) => vm.startCount)).toContain(1);
  });

  test("a terminal gets steps and a progress bar, redrawn in place", async () => {
    const cli = await withRollout({ steps: GATED });

    const { stderr } = await cli.runThrough("rollout start web --template v2 --wait", {
      terminal: true,
      env: { NO_COLOR: "1" },
    });

    expect(stderr).toContain("✓ canary 1");
    expect(stderr).toMatch(/█+░+ 1\/4/);
    expect(stderr).toContain("\u001b[2K");
    expect(stderr).not.toContain("\u001b[32m");
  });
});

describe("instance", () => {
  test("flags change only what they name", async () => {
    const cli = await cliSandbox();
    await cli.given(db({ autoDelete: "ON_PERMANENT_INSTANCE_DELETION", config: { onRemove: "removeStateNow" } }));
    const configOf = async (name: string) => (await cli.run("get db -o json")).json().spec.instances[name];

    const put = await cli.runThrough(
      "instance put db db-0 --metadata opts=a=1,b=2 --disk data=db-0-data,mode=read_write --wait",
    );

    expect(put.code).toBe(0);
    expect(cli.world.simulator.vmsOf(DB)[0]).toMatchObject({
      metadata: { role: "replica", opts: "a=1,b=2" },
      disks: { data: "db-0-data" },
      startCount: 1,
    });
    expect(await configOf("db-0")).toMatchObject({
      onRemove: "removeStateNow",
      preservedState: { disks: { data: { mode: "READ_WRITE", autoDelete: "ON_PERMANENT_INSTANCE_DELETION" } } },
    });

    await cli.runThrough("instance put db db-0 --remove-metadata role --wait");
    expect(cli.world.simulator.vmsOf(DB)[0].metadata).not.toHaveProperty("role");
  });

  test("a new name gets a VM, which the list shows", async () => {
    const cli = await cliSandbox();
    await cli.given(db());

    await cli.runThrough("instance put db db-2 --disk data=db-2-data --internal-ip nic0=db-2-ip --wait");

    expect(cli.world.simulator.vmsOf(DB)[2]).toMatchObject({
      disks: { data: "db-2-data" },
      addresses: { "internalIPs/nic0": "db-2-ip" },
    });
    expect((await cli.run("instance list db")).stdout).toMatch(/db-2 +us-central1-a +db-v1 +RUNNING +- +EFFECTIVE/);
  });

  test("a file gives configs by name, or one for the VM named", async () => {
    const cli = await cliSandbox();
    await cli.given(db());

    await cli.run("instance put db -f -", { stdin: "db-2: {preservedState: {metadata: {version: 1.10}}}" });
    await cli.run("instance put db db-3 -f -", { stdin: "preservedState: {metadata: {version: 2.20}}" });
    await cli.advance("15m");

    expect(cli.world.simulator.vmsOf(DB).map((vm) => vm.metadata.version)).toEqual([
      undefined,
      undefined,
      "1.10",
      "2.20",
    ]);
  });

  test("a bad config is bad input, and says where", async () => {
    const cli = await cliSandbox();
    await cli.given(db());

    const file = await cli.run("instance put db -f -", { stdin: "db-0:\n  preservedStat: {}" });
    expect(file).toMatchObject({ code: 2, stderr: expect.stringMatching(/<stdin>:2:3 .*preservedState/) });
    for (const flags of ["--metadata role", "--disk data=d,mode=rw", "--disk data=d,size=1"]) {
      expect((await cli.run(`instance put db db-0 ${flags}`)).code).toBe(2);
    }
  });

  test("remove deletes a VM only when told to, and allowed to", async () => {
    const cli = await cliSandbox();
    await cli.given(db());

    expect((await cli.run("instance remove db db-1 --on-remove deleteInstance")).code).toBe(1);
    expect(
      (await cli.runThrough("instance remove --allow-destroy db db-1 --on-remove deleteinstance --wait")).code,
    ).toBe(0);

    expect(cli.world.simulator.vmsOf(DB).map((vm) => vm.name)).toEqual(["db-0"]);
    expect(cli.world.simulator.deletedDisks.map((disk) => disk.name)).not.toContain("db-1-data");
  });
});

describe("schedule", () => {
  test("an override owns the size until it is cleared", async () => {
    const cli = await cliSandbox();
    await cli.given(web());

    expect((await cli.runThrough("schedule override web --size 0 --for 2h --wait")).code).toBe(0);
    expect(cli.templatesOf(WEB)).toEqual({});
    expect((await cli.run("get web")).stdout).toMatch(/Size +override.*\n +next at 2027-03-01 12:1\dZ/);

    expect((await cli.runThrough("schedule clear web --wait")).code).toBe(0);
    expect(cli.templatesOf(WEB)).toEqual({ v1: 4 });
  });

  test("--wake sets a schedule aside, and --min raises the floor", async () => {
    const cli = await cliSandbox();
    await cli.given(
      web({ spec: { schedules: [{ name: "mondays", start: "0 0 * * MON", duration: "24h", size: 0 }] } }),
    );
    expect(cli.templatesOf(WEB)).toEqual({});

    await cli.runThrough("schedule override web --wake --for 2h --wait");
    expect(cli.templatesOf(WEB)).toEqual({ v1: 4 });

    await cli.runThrough("schedule override web --min 6 --for 2h --wait");
    expect(cli.templatesOf(WEB)).toEqual({ v1: 6 });
  });
});
