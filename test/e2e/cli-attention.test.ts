import { once } from "node:events";
import { createServer } from "node:http";
import { describe, expect, onTestFinished, test } from "vitest";
import { cliSandbox, WEB, web } from "../support/cli.ts";

const GATED = { steps: [{ canary: 1 }, { approve: true }] };
const TEMPLATES = "/compute/v1/projects/shop-prod/global/instanceTemplates";
const NIGHTS = { name: "nights", start: "0 12 * * *", duration: "2h", size: 0 };
const autoscaler = { autoscalingPolicy: { minNumReplicas: 3, maxNumReplicas: 9 } };
const AUTOSCALED = web({ manager: { targetSize: undefined }, spec: { autoscaler, schedules: [NIGHTS] } });

const vms = (cli) => cli.world.simulator.vmsOf(WEB);
const sicken = (cli, some) => some.map(({ name }) => cli.world.simulator.setVmHealth(WEB, name, false));
const badTemplate = (cli) =>
  cli.world.simulator.addTemplate("shop-prod", "v2", { labels: { "sandbox-health": "failing" } });
const attentionOf = async (cli) => (await cli.run(`get ${WEB} -o json`)).json().status.attention;

async function release(cli, rollout, wait = "15m") {
  await cli.given(web({ spec: { rollout } }));
  await cli.run("rollout start web --template v2");
  await cli.advance(wait);
}

function deleteTemplate(cli, name) {
  const { status } = cli.world.simulator.request({ method: "DELETE", path: `${TEMPLATES}/${name}` });
  expect(status).toBe(200);
}

/** How to get there, the verbs that are offered, and what the VMs run some time after the first is taken. */
const SITUATIONS = {
  "a gate": [(cli) => release(cli, GATED), ["rollout promote", "rollout abort", "rollout status"], { v2: 4 }],
  "a canary that sickens at a gate": [
    async (cli) => {
      await release(cli, GATED);
      sicken(
        cli,
        vms(cli).filter(({ template }) => template === "v2"),
      );
      await cli.advance("90s");
    },
    ["rollout abort", "rollout status"],
    { v1: 4 },
  ],
  "a failed canary that is paused": [
    (cli) => {
      badTemplate(cli);
      return release(cli, { ...GATED, onFailure: "pause" });
    },
    ["rollout abort", "rollout status"],
    { v1: 4 },
  ],
  "a failed check that is paused": [
    async (cli) => {
      const judge = createServer((_request, response) => response.writeHead(400).end());
      await once(judge.listen(0, "127.0.0.1"), "listening");
      onTestFinished(() => void judge.close());
      const checks = [{ name: "errors", webhook: `http://127.0.0.1:${judge.address().port}/check` }];
      await release(cli, { ...GATED, onFailure: "pause", checks });
    },
    ["rollout abort", "rollout status"],
    { v1: 4 },
  ],
  "a sick canary in a paused group": [
    async (cli) => {
      await release(cli, GATED);
      await cli.run("pause web");
      sicken(
        cli,
        vms(cli).filter(({ template }) => template === "v2"),
      );
      await cli.advance("1h");
    },
    ["rollout abort", "rollout status"],
    { v1: 4 },
  ],
  "a rollout that someone paused": [
    async (cli) => {
      await release(cli, { steps: [{ canary: 1 }, { bake: "20m" }] }, "5m");
      await cli.run("rollout pause web");
      await cli.advance("1m");
    },
    ["rollout resume", "rollout abort", "rollout status"],
    { v2: 4 },
  ],
  "a template that is deleted before its release begins": [
    async (cli) => {
      await cli.given(web({ spec: { rollout: GATED } }));
      await cli.run("pause web");
      await cli.run("rollout start web --template v2");
      deleteTemplate(cli, "v2");
      await cli.advance("1m");
      await cli.run("resume web --revert");
      await cli.advance("1m");
    },
    ["rollout abort", "rollout status"],
    { v1: 4 },
  ],
  "a rolled-back release": [
    (cli) => {
      badTemplate(cli);
      return release(cli, GATED, "30m");
    },
    ["rollout status", "rollout retry"],
    { v1: 4 },
  ],
  "a rollback that a stock-out stalls": [
    async (cli) => {
      await release(cli, GATED);
      cli.world.addFault({ type: "stock-out" });
      await cli.run("rollout abort web");
      await cli.advance("1h");
    },
    ["instance list", "rollout status"],
  ],
  "a rollback that a pause holds": [
    async (cli) => {
      await release(cli, GATED);
      await cli.run("rollout abort web");
      await cli.advance("1s");
      await cli.run("pause web");
      await cli.advance("10m");
    },
    ["rollout abort", "rollout status"],
    { v1: 4 },
  ],
  "VMs that stay unhealthy": [
    async (cli) => {
      await cli.given(web());
      sicken(cli, vms(cli));
      await cli.advance("1h");
    },
    ["instance list"],
  ],
  "a release with no steps whose VMs never come up": [
    async (cli) => {
      badTemplate(cli);
      await cli.given(web({ manager: { updatePolicy: { type: "PROACTIVE", maxUnavailable: { fixed: 4 } } } }));
      await cli.run("rollout start web --template v2");
      await cli.advance("1h");
    },
    ["instance list", "rollout undo"],
  ],
  "a call that lacks a permission": [
    async (cli) => {
      await cli.given(web());
      cli.world.addFault({ type: "api-error", path: "resize", status: 403, count: 1000 });
      await cli.given(web({ size: 5 }));
    },
    ["doctor", "get"],
  ],
  "an autoscaler that was left off": [
    async (cli) => {
      await cli.given(AUTOSCALED);
      await cli.advance("2h");
      await cli.run("delete web --orphan");
      await cli.advance("3h");
      await cli.given(AUTOSCALED);
    },
    ["schedule override"],
    { v1: 3 },
  ],
  "an autoscaler that a pause keeps off": [
    async (cli) => {
      await cli.given(AUTOSCALED);
      await cli.advance("2h");
      await cli.run("pause web");
      await cli.advance("3h");
    },
    ["resume", "schedule override"],
    { v1: 3 },
  ],
};

describe.each(Object.entries(SITUATIONS))("after %s", (_situation, [arrange, verbs, templates]) => {
  test.each(verbs.map((verb, index) => [verb, index]))(
    "drover %s is offered, and runs as written",
    async (verb, index) => {
      const cli = await cliSandbox();
      await arrange(cli);
      const next = (await attentionOf(cli)).next.filter((line) => !line.startsWith("gcloud "));
      expect(next.map((line) => /^drover (.*?) (?:shop-prod\/|--)/.exec(line)?.[1])).toEqual(verbs);

      const { code, stdout, stderr } = await cli.run(next[index].replace(/^drover /, ""));

      expect({ code, verb, output: stdout + stderr }).toMatchObject({ code: 0 });
      if (index > 0 || !templates) return;
      await cli.advance("1h");
      expect(cli.templatesOf(WEB)).toEqual(templates);
      expect(vms(cli).every((vm) => vm.healthy)).toBe(true);
    },
  );
});

describe("drover get", () => {
  async function fleet() {
    const cli = await cliSandbox();
    const named = (name, spec = {}) => web({ metadata: { name, labels: { app: name } }, spec });
    await cli.given(named("api"), named("shop", { rollout: GATED }), named("web"));
    await cli.run("rollout start shop --template v2");
    sicken(cli, vms(cli));
    await cli.advance("1h");
    return cli;
  }
  const names = ({ json }) => json().groups.map(({ metadata }) => metadata.name);

  test("puts the most urgent first, with the cause and the commands", async () => {
    const cli = await fleet();

    expect(names(await cli.run("get -o json"))).toEqual(["web", "shop", "api"]);
    expect((await cli.run("get")).stdout).toMatch(
      /web critical: 4 of 4 VMs are down[\s\S]*\n {2}drover rollout promote \S+\/shop/,
    );
    expect((await cli.run("get web")).stdout).toContain(`\n  drover instance list ${WEB}\n`);
  });

  test("--attention shows only those, within a selector", async () => {
    const cli = await fleet();

    expect(names(await cli.run("get --attention -o json"))).toEqual(["web", "shop"]);
    expect((await cli.run("get --attention -l app=api")).stdout).toBe("No group needs attention.\n");
    expect((await cli.run("get --attention -l app=apj")).stdout).toBe("No groups found.\n");
    expect(await cli.run("get web --attention")).toMatchObject({ code: 2, stderr: expect.stringContaining("either") });
  });
});
