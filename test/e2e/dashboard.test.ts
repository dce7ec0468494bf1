import { once } from "node:events";
import { get } from "node:http";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { sandboxDashboard, shows, withChromium } from "../support/dashboard.ts";
import { dbGroup, webGroup } from "../support/manifests.ts";
import { describeWithTools } from "../support/real-clients.ts";

const MARKUP = `<img src=x onerror="document.title='run'"><b>bold</b> & </script>`;
const WEB = "shop-prod/us-central1/web";

const web = (template) =>
  webGroup({
    template,
    size: 6,
    labels: { team: "shop" },
    manager: { description: MARKUP },
    rollout: {
      steps: [{ canary: 1 }, { bake: "10m" }, { approve: true }],
      checks: [
        { name: "errors", promql: 'max by (instance_name) (error_ratio{instance_name=~"${instances}"})', max: 0.05 },
      ],
    },
    schedules: [{ name: "nights", start: "0 20 * * *", duration: "12h", size: 3 }],
  });

describe("the dashboard's server", () => {
  let cloud: Awaited<ReturnType<typeof sandboxDashboard>>;
  beforeAll(async () => {
    cloud = await sandboxDashboard();
  });
  afterAll(() => cloud.close());

  test.each([
    ["localhost:9000", 200],
    ["127.0.0.1", 200],
    ["drover.example.com", 403],
    ["localhost.example.com:8471", 403],
    ["127.0.0.1.example.com", 403],
  ])("answers the host name %s with %i", async (host, status) => {
    for (const path of ["/", "/api/fleet"]) {
      const [response] = await once(get(cloud.url + path, { headers: { host } }), "response");
      expect(response.resume().statusCode).toBe(status);
    }
  });

  test("only reads, and lets the page load nothing from elsewhere", async () => {
    expect((await fetch(`${cloud.url}/api/fleet`, { method: "POST" })).status).toBe(405);
    const policy = (await fetch(cloud.url)).headers.get("content-security-policy");
    expect(policy).toMatch(/^default-src 'none'(; [a-z-]+ '(self|none)')+$/);
  });
});

describeWithTools(["chromium"], "the dashboard, in Chromium", () => {
  const openPage = withChromium();

  async function open(manifests, path = "", options = {}) {
    const cloud = await sandboxDashboard();
    onTestFinished(cloud.close);
    for (const manifest of manifests) await cloud.apply(manifest);
    await cloud.advance("10m");
    const page = await openPage(cloud.url, options);
    await page.goto(`${cloud.url}/#/${path}`);
    return { cloud, page };
  }

  test("follows a rollout from its canary to its history, without a reload", async () => {
    const { cloud, page } = await open([web("v1")], `${WEB}/rollout`);
    const step = page.locator("[aria-current=step]");

    await cloud.apply(web("v2"));
    await cloud.advance("7m");
    await shows(step, /bake 10m/);
    await shows(page.getByRole("region", { name: "Check errors" }), /Passing.*max 0\.05/s);
    expect(await page.locator(".point").count()).toBeGreaterThan(2);

    await page.getByRole("link", { name: "VMs" }).click();
    await shows(page.getByRole("table", { name: "VMs" }), /v2/);
    for (const { name, zone, template } of cloud.world.simulator.vmsOf(WEB)) {
      await shows(page.getByRole("row", { name }), new RegExp(`Ready\\s+${zone}\\s+${template}`));
      await shows(page.getByRole("region", { name: zone }), template);
    }

    await page.goBack();
    await cloud.advance("10m");
    await shows(page.getByRole("main"), /drover rollout promote.*Awaiting approval/s);

    await cloud.send({ type: "rollout.promote", group: WEB });
    await cloud.advance("30m");
    await page.getByRole("link", { name: "History" }).click();
    await shows(page.getByRole("row", { name: "v2" }).first(), /Succeeded/);
  });

  test("keeps markup in a description as text", async () => {
    const { page } = await open([web("v1")], WEB);
    await shows(page.locator(".description"), MARKUP);
    expect(await page.locator(".description *").count()).toBe(0);
    expect(await page.title()).toBe("web · Drover");
  });

  test("goes from the fleet to the week's schedule by keyboard alone", async () => {
    const { page } = await open([web("v1"), dbGroup()]);
    await shows(page.getByRole("table"), /db.*web/s);
    const tabTo = async (name) => {
      for (let presses = 0; presses < 16; presses++) {
        await page.keyboard.press("Tab");
        if ((await page.locator(":focus").innerText()) === name) return page.keyboard.press("Enter");
      }
      throw new Error(`Tab does not reach ${name}`);
    };

    await page.keyboard.type("/team=shop");
    await expect.poll(() => page.locator("tbody a").allInnerTexts()).toEqual(["web"]);
    await tabTo("web");
    await page.getByRole("heading", { name: "web" }).waitFor();
    await tabTo("Schedule");

    // Three VMs fewer for twelve hours of seven days.
    await shows(page.getByRole("main"), /252 VM-hours saved/);
    await shows(
      page.getByRole("table", { name: "Windows" }),
      /nights\s+Mon,? 1 Mar, 20:00 UTC\s+Tue,? 2 Mar, 08:00 UTC\s+size 3/,
    );
  });

  test("leaves the keyboard in a filter that it entered as the page was drawn", async () => {
    const { page } = await open([web("v1")]);
    await page.addInitScript(() => {
      const watch = new MutationObserver(() => {
        if (!document.querySelector("input[type=search]")) return;
        watch.disconnect();
        dispatchEvent(new KeyboardEvent("keydown", { key: "/" }));
      });
      watch.observe(document, { childList: true, subtree: true });
    });
    await page.reload();
    await shows(page.getByRole("table"), "web");
    await page.waitForResponse("**/api/fleet");

    expect(await page.locator(":focus").getAttribute("type")).toBe("search");
  });

  test("follows the system's theme until it is switched, and remembers that", async () => {
    const { page } = await open([], "", { colorScheme: "dark" });
    const isDark = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)) < 128);
    await shows(page.getByRole("main"), /No groups yet/);
    expect(await isDark()).toBe(true);

    await page.getByRole("button", { name: "Switch theme" }).press("Enter");
    await page.reload();
    await expect.poll(isDark).toBe(false);
  });

  test("draws all of 4,000 VMs, lists a page of them and finds one", async () => {
    const { cloud, page } = await open([webGroup({ size: 4000, rollout: undefined })], `${WEB}/vms`);
    await shows(page.getByRole("status"), "1–50 of 4,000");
    expect(await page.locator(".herd .vm").count()).toBe(4000);

    await page.getByRole("button", { name: "Next" }).click();
    await shows(page.getByRole("status"), "51–100 of 4,000");
    const { name } = cloud.world.simulator.vmsOf(WEB).at(-1);
    await page.getByRole("searchbox").fill(name);
    await expect.poll(() => page.locator("tbody b").allInnerTexts()).toEqual([name]);
  });

  test("fits every view in a phone's width", async () => {
    const { cloud, page } = await open([web("v1")], "", { viewport: { width: 360, height: 700 } });
    await cloud.apply(web("v2"));
    await cloud.advance("7m");
    const views = {
      "": "Groups",
      [`${WEB}/rollout`]: "Steps",
      [`${WEB}/schedule`]: "Windows",
      [`${WEB}/history`]: "History",
      [`${WEB}/vms`]: "VMs",
    };
    for (const [path, label] of Object.entries(views)) {
      await page.goto(`${cloud.url}/#/${path}`);
      await page.getByLabel(label, { exact: true }).waitFor();
      expect(await page.evaluate(() => document.documentElement.scrollWidth), path).toBe(360);
    }
  });

  test("says when a group is unknown, and when what it shows is out of date", async () => {
    const { cloud, page } = await open([web("v1")], `${WEB}-2`, { expectErrors: true });
    await shows(page.getByRole("alert"), `Drover does not manage a group ${WEB}-2.`);

    await page.getByRole("link", { name: "Back to the fleet" }).click();
    await shows(page.getByRole("table"), "web");
    await cloud.stopServer();
    await shows(page.getByRole("banner"), "Out of date");
    await shows(page.getByRole("table"), "web");
  });

  test("says what a release of an image changes, and shows released metadata as text", async () => {
    const { cloud, page } = await open([web("v1")], `${WEB}/rollout`);
    const image = "projects/shop-images/global/images/web-105";

    await cloud.send({ type: "rollout.start", group: WEB, image, metadata: { tag: "<b>2</b>" } });
    await cloud.advance("3m");

    const change = "image v1 → web-105, metadata tag <b>2</b>";
    await page.getByRole("heading", { name: change }).waitFor();
    await page.getByText("released: image web-105, metadata tag=<b>2</b>").waitFor();
    await page.getByRole("link", { name: "History" }).click();
    await page.getByRole("cell", { name: change }).first().waitFor();
  });
});
