import { spawn } from "node:child_process";
import { once } from "node:events";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { checked, database, fillFleet, keyOf, LONG_NAME, plain } from "../support/busy-fleet.ts";
import { drover } from "../support/cli.ts";
import { sandboxDashboard, shows, withChromium } from "../support/dashboard.ts";
import { describeWithTools } from "../support/real-clients.ts";
import { receiver } from "../support/receiver.ts";

const NIGHTS = { name: "nights", start: "0 20 * * *", duration: "12h", size: 0 };

describeWithTools(["chromium"], "the dashboard, for someone on call", () => {
  const openPage = withChromium();

  async function visit(cloud, path = "", options = {}) {
    const page = await openPage(cloud.url, options);
    await page.goto(`${cloud.url}/#/${path}`);
    return page;
  }

  async function sandboxOf(manifests, options = {}) {
    const cloud = await sandboxDashboard(options);
    onTestFinished(cloud.close);
    for (const manifest of manifests) await cloud.apply(manifest);
    await cloud.advance("10m");
    return cloud;
  }

  const table = (page, name) => page.getByRole("table", { name, exact: true });
  const names = (page) => page.locator("table[aria-label=Groups] .name").allInnerTexts();
  const counter = (page, name) => page.getByRole("button", { name: new RegExp(`\\d ${name}$`) });
  const advice = (page) => page.locator(".commands code").allInnerTexts();
  const cli = (cloud, line) => drover(line, { env: { DROVER_ENDPOINT: cloud.endpoint } });

  describe("with 60 groups", () => {
    let cloud: Awaited<ReturnType<typeof sandboxDashboard>>;
    beforeAll(async () => {
      cloud = await sandboxDashboard();
      await fillFleet(cloud);
    }, 300_000);
    afterAll(() => cloud.close());

    test("what needs a person comes first, counted, with the cause and the commands that drover get gives", async () => {
      const page = await visit(cloud);
      const { groups } = (await cli(cloud, "get -o json")).json();

      await shows(page.getByRole("row", { name: "zz-down" }), /Critical\s+2 of 2 VMs are down/);
      await shows(page.getByRole("row", { name: "zz-undone" }), /Needs a look\s+v2-bad failed/);
      for (const name of ["Critical", "Needs a look"]) await shows(counter(page, name), /^1\s/);
      expect(await names(page)).toEqual(groups.slice(0, 50).map(({ metadata }) => metadata.name));
      expect(await advice(page)).toEqual(groups.flatMap(({ status }) => status.attention?.next ?? []));
    });

    test("a sleeping group is asleep, with its waking time in the chosen zone", async () => {
      const page = await visit(cloud, "?only=asleep", { timezoneId: "Asia/Tokyo" });
      const row = page.getByRole("row", { name: "nightly" });

      await shows(row, /Asleep\s+Until Thu,? 4 Mar, 10:00 UTC\s+None wanted/);
      await page.getByLabel("Time zone").selectOption("mine");
      await shows(row, "19:00 GMT+9");
      await page.getByLabel("Time zone").selectOption("schedule");
      await shows(row, "11:00 CET");
    });

    test.each(["team=shop", "team!=shop", "team=shop,env!=prod", "!team"])(
      "the filter %s finds what drover get -l does, and the counters follow",
      async (selector) => {
        const expected = (await cli(cloud, `get -l ${selector} -o json`))
          .json()
          .groups.map(({ metadata }) => metadata.name);
        const page = await visit(cloud);

        await page.getByRole("searchbox").fill(selector);

        await expect.poll(() => names(page)).toEqual(expected);
        expect((await page.locator(".counter b").allInnerTexts()).reduce((sum, count) => sum + Number(count), 0)).toBe(
          expected.length,
        );
      },
    );

    test.each([
      ["api-v1", 25],
      ["api-v", 50],
      ["rolled back", 1],
      ["unhealthy", 1],
      ["asleep nightly", 1],
    ])("the words %s find %i groups", async (words, count) => {
      const page = await visit(cloud, `?q=${words}`);
      await expect.poll(async () => (await names(page)).length).toBe(count);
    });

    test("the filter, the page and the focus outlast a reload and a visit to a group", async () => {
      const page = await visit(cloud);
      await page.getByRole("searchbox").fill("shop-prod");
      await counter(page, "Settled").click();
      await page.getByRole("button", { name: "Next" }).click();
      const before = await names(page);

      await page.reload();
      await page.getByRole("link", { name: before[1], exact: true }).click();
      await page.getByRole("heading", { name: before[1] }).waitFor();
      await page.goBack();

      await shows(page.locator(":focus"), new RegExp(`^${before[1]}$`));
      expect([await names(page), await page.getByRole("searchbox").inputValue()]).toEqual([before, "shop-prod"]);
      expect(before.length).toBeLessThan(10);
    });

    test("the queue is in the manifest's order and numbered, as in instance list", async () => {
      const page = await visit(cloud, keyOf("db"));

      await shows(
        table(page, "Queue"),
        /Now\s+db-2\s+minReady\s+1\s+db-1\s+its turn, after db-2\s+2\s+db-0\s+its turn, after db-2/,
      );
      expect((await cli(cloud, "instance list db")).stdout.match(/^db-\d/gm)).toEqual(["db-2", "db-1", "db-0"]);
    });

    test("the winner of overlapping schedules is in text, in the schedule's zone", async () => {
      const page = await visit(cloud, `${keyOf("lunchtime")}/schedule?zone=schedule`);
      await shows(
        table(page, "What will run"),
        /10:00 CET\s+0\s+nights\s+Thu,? 4 Mar, 10:00 CET\s+Thu,? 4 Mar, 13:00 CET\s+1\s+lunch/,
      );
    });

    test("a failure and its rollback each have their time, and a sender's markup stays text", async () => {
      const page = await visit(cloud, `${keyOf("zz-undone")}/rollout`);

      await shows(table(page, "What happened"), /07:\d\d UTC\s+rollout.rolledBack.*07:\d\d UTC\s+rollout.failed/s);
      await shows(table(page, "What happened"), "build <b>412</b>");
      await page.getByRole("link", { name: "History" }).click();
      await shows(table(page, "History"), /Failed Thu,? 4 Mar, 07:\d\d UTC/);
    });

    test("a release shows its stages and groups, and the journal and the savings are the command's", async () => {
      const page = await visit(cloud);
      await page.getByRole("link", { name: "Pipeline shop-prod/web" }).click();
      await shows(table(page, "Groups of the release"), /staging\s+Succeeded.*prod-a\s+Progressing.*prod-b\s+Pending/s);

      await page.getByRole("banner").getByRole("link", { name: "Journal" }).click();
      await page.getByRole("searchbox").fill("release.start");
      await shows(table(page, "Journal"), /pipeline shop-prod\/web.*template v2.*Via drover-rollouts/s);

      await page.getByRole("link", { name: "Savings" }).click();
      const { total } = (await cli(cloud, "savings --from 2027-02-15 --to 2027-04-01 -o json")).json();
      await shows(page.getByRole("main"), `${Math.round(total.vmHours)} VM-hours saved`);
    });

    test.each([390, 1280])(
      "at %i px every view fits, no column is cut, and nothing is only in a tooltip",
      async (width) => {
        const page = await visit(cloud, "", { viewport: { width, height: 800 } });
        const views = {
          "": "Groups",
          "?q=checkout": "Groups",
          journal: "Journal",
          savings: "Savings by day",
          "shop-prod/web": "Releases",
          [keyOf(LONG_NAME)]: "VMs",
          [`${keyOf("web")}/rollout`]: "What happened",
          [`${keyOf("lunchtime")}/schedule`]: "Windows",
          [`${keyOf(LONG_NAME)}/history`]: "History",
        };
        for (const [path, name] of Object.entries(views)) {
          await page.goto(`${cloud.url}/#/${path}`);
          await table(page, name).waitFor();
          const { wide, tall, cut } = await page.evaluate(() => ({
            wide: document.documentElement.scrollWidth,
            tall: document.documentElement.scrollHeight,
            cut: [...document.querySelectorAll(".flush")].filter((card) => card.scrollWidth > card.clientWidth).length,
          }));
          expect([wide, cut, tall < 5000, await page.locator("main [title]").count()], path).toEqual([
            width,
            0,
            true,
            0,
          ]);
        }
      },
    );

    test("with storage denied, at /fleet and at a name with a dot, each is the right page", async () => {
      const page = await openPage(cloud.url, { expectErrors: true });
      await page.addInitScript(() =>
        Object.defineProperty(window, "localStorage", {
          get() {
            throw new Error("denied");
          },
        }),
      );

      await page.goto(`${cloud.url}/fleet`);
      await page.getByRole("button", { name: "Switch theme" }).click();
      await shows(table(page, "Groups"), "zz-down");
      await page.goto(`${cloud.url}/#/${keyOf("web.old")}`);
      await shows(page.getByRole("alert"), `does not manage a group ${keyOf("web.old")}.`);
      await page.goto(`${cloud.url}/nothing`);
      await shows(page.getByRole("main"), "no such page");
    });

    test("a dashboard whose process is stopped is out of date, with its age, also when scrolled", async () => {
      const env = { DROVER_ENDPOINT: cloud.endpoint };
      const server = spawn(process.execPath, ["dist/cli/drover.js", "dashboard", "--port", "0"], { env });
      onTestFinished(() => void server.kill("SIGKILL"));
      const page = await visit({ url: String((await once(server.stdout, "data"))[0]).trim() });
      await shows(page.getByRole("banner"), "Live");
      await page.evaluate(() => scrollTo(0, 2000));

      server.kill("SIGSTOP");

      const badge = page.getByText(/Out of date, read \d+s ago/);
      await badge.waitFor({ timeout: 30_000 });
      expect(Number(/\d+/.exec(await badge.innerText()))).toBeLessThan(15);
      expect((await badge.boundingBox()).y).toBeGreaterThanOrEqual(0);
    });
  });

  test("a refused creation names the permission, and a pause shows without a reload", async () => {
    const cloud = await sandboxOf([plain("web")]);
    const message = "Required 'compute.instanceGroupManagers.create' permission";
    cloud.world.addFault({
      type: "api-error",
      method: "POST",
      path: "instanceGroupManagers$",
      status: 403,
      reason: "forbidden",
      message,
      count: 100,
    });
    await cloud.apply(plain("refused"));
    await cloud.advance("2m");
    const page = await visit(cloud);

    await shows(page.getByRole("row", { name: "refused" }), message);
    expect(await page.getByRole("row", { name: "refused" }).innerText()).not.toMatch(/Progressing|Not found/);
    await cloud.send({ type: "group.pause", group: keyOf("web") });
    await shows(page.getByRole("row", { name: /^web/ }), "Paused");
  });

  test("a mistyped --project is named as what narrows it", async () => {
    const page = await visit(await sandboxOf([plain("web")], { pattern: { project: "shop-prd" } }));
    await shows(
      page.getByRole("main"),
      /narrowed by --project shop-prd, which leaves out 1 group.*No group matches --project shop-prd/s,
    );
  });

  test("one VM of 500 in a repair loop is counted and found, at any moment of the loop", async () => {
    const cloud = await sandboxOf([plain("big", { size: 500 })]);
    const { name } = cloud.world.simulator.vmsOf(keyOf("big"))[250];
    cloud.world.addFault({ type: "vm-health", group: keyOf("big"), vm: name, healthy: false });
    await cloud.advance("30m");
    const page = await visit(cloud, `${keyOf("big")}?q=unhealthy`);

    for (let looks = 0; looks < 4; looks++, await cloud.advance("70s")) {
      await page.reload();
      await shows(page.getByLabel("VMs by health"), /Unhealthy\s+1\s/);
      expect(await page.locator("table[aria-label=VMs] b").allInnerTexts()).toEqual([name]);
    }
  });

  const errors = (percent) => ({ labels: { "sandbox-error-percent": percent } });

  test("a stalled rollback is not advised to retry, and its steps say where it turned back", async () => {
    const cloud = await sandboxOf([checked("web")]);
    await cloud.send({ type: "rollout.start", group: keyOf("web"), template: "v2" });
    await cloud.advance("10m");
    cloud.world.addFault({ type: "stock-out" });
    await cloud.send({ type: "rollout.abort", group: keyOf("web") });
    await cloud.advance("1h");
    const page = await visit(cloud, `${keyOf("web")}/rollout`);

    await shows(page.getByRole("alert"), /no progress/);
    await shows(page.getByLabel("Steps"), /Done.*Turned back here.*Not reached/s);
    expect(await page.getByRole("main").innerText()).not.toMatch(/rollout retry|Not started/);
  });

  test.each([
    [
      "a failed check",
      "check errors failed",
      async (cloud) => cloud.world.simulator.addTemplate("shop-prod", "v2", errors("20")),
      () => {},
    ],
    [
      "a canary that sickens at a gate",
      "unhealthy",
      () => {},
      (cloud) => {
        const { name } = cloud.world.simulator.vmsOf(keyOf("web")).find(({ template }) => template === "v2");
        cloud.world.addFault({ type: "vm-health", group: keyOf("web"), vm: name, healthy: false });
      },
    ],
  ])("after %s, abort comes first, with the cause", async (_, cause, before, after) => {
    const cloud = await sandboxOf([
      checked("web", "v1", { steps: [{ canary: 1 }, { approve: true }], onFailure: "pause" }),
    ]);
    await before(cloud);
    await cloud.send({ type: "rollout.start", group: keyOf("web"), template: "v2" });
    await cloud.advance("10m");
    after(cloud);
    await cloud.advance("15m");
    const page = await visit(cloud, `${keyOf("web")}/rollout`);

    await shows(page.getByRole("alert"), cause);
    expect((await advice(page))[0]).toMatch(/^drover rollout abort /);
    expect(await page.getByRole("main").innerText()).not.toMatch(/rollout promote \S+\//);
  });

  test("after a release's template is deleted, abort comes first, with the cause", async () => {
    const cloud = await sandboxOf([checked("web")]);
    await cloud.send({ type: "group.pause", group: keyOf("web") });
    await cloud.send({ type: "rollout.start", group: keyOf("web"), template: "v2" });
    cloud.world.simulator.deleteTemplate("shop-prod", "v2");
    await cloud.send({ type: "group.resume", group: keyOf("web") });
    await cloud.advance("5m");
    const page = await visit(cloud, `${keyOf("web")}/rollout`);

    await shows(page.getByRole("main"), "template v2 does not exist");
    expect((await advice(page))[0]).toMatch(/^drover rollout abort /);
  });

  test("a cluster's leader is named and queued last, and so is its loss, as in drover get", async () => {
    let leaders = ["db-2"];
    const { url } = await receiver((response, { body }) =>
      response.writeHead(leaders.includes(JSON.parse(body).instances[0]) ? 200 : 503).end(),
    );
    const cluster = (round) => database(round, { leader: { check: { webhook: url } } });
    const cloud = await sandboxOf([cluster("1")]);
    await cloud.apply(cluster("2"));
    await cloud.advance("10m");
    const page = await visit(cloud, keyOf("db"));
    const facts = page.locator(".facts");

    await shows(facts, /Leader\s+db-2\s+As of Mon,? 1 Mar, 09:\d\d UTC/);
    await shows(table(page, "Queue"), /Now\s+db-1\s.*1\s+db-0\s.*2\s+db-2 leader/s);
    expect((await cli(cloud, "instance list db")).stdout).toMatch(/db-1 .* follower .*\ndb-0 .*\ndb-2 .* leader /);

    leaders = ["db-0", "db-2"];
    await cloud.advance("5m");
    await shows(facts, /Leader\s+db-0, db-2 each say that they lead/);

    leaders = [];
    await cloud.advance("1h");
    await shows(facts, /no VM says that it leads.*Leader\s+none/s);
    expect((await cli(cloud, "get db")).stdout).toMatch(/^Leader +none$/m);
  });

  test("steps that promote --full passed over are skipped, and history says that it was forced", async () => {
    const cloud = await sandboxOf([checked("web")]);
    await cloud.send({ type: "rollout.start", group: keyOf("web"), template: "v2" });
    await cloud.advance("10m");
    await cloud.send({ type: "rollout.promote", group: keyOf("web"), full: true });
    await cloud.advance("30m");
    const page = await visit(cloud, `${keyOf("web")}/rollout`);

    await shows(
      page.getByLabel("Steps"),
      /canary 1 VM\s+Done.*bake 30m\s+Skipped.*approve\s+Skipped.*all 6 VMs\s+Done/s,
    );
    await page.getByRole("link", { name: "History" }).click();
    await shows(table(page, "History"), "forced at step 2");
  });

  test.each([
    ["an override", { type: "schedule.override", wake: true, for: "2d" }],
    ["an override of the size", { type: "schedule.override", size: 1, for: "30h" }],
    ["a pause", { type: "group.pause" }],
  ])("under %s, the week's savings are what then happens", async (_, command) => {
    const cloud = await sandboxOf([plain("web", { size: 4, schedules: [NIGHTS] })]);
    await cloud.send({ ...command, group: keyOf("web") });
    const page = await visit(cloud, `${keyOf("web")}/schedule`);
    const foretold = Number(/\d+/.exec(await page.getByText("VM-hours saved").innerText()));

    let idle = 0;
    for (let hour = 0; hour < 7 * 24; hour++) {
      await cloud.advance("30m");
      idle += 4 - cloud.world.simulator.vmsOf(keyOf("web")).length;
      await cloud.advance("30m");
    }

    expect(Math.abs(foretold - idle)).toBeLessThanOrEqual(2);
  });
});
