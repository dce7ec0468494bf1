import { describe, expect, test } from "vitest";
import { describeWithEmulators } from "../support/emulators.ts";
import { failedStep, forbidden, SMOKE, STEPS, smokeSandbox } from "../support/smoke.ts";

const INSERT = { type: "api-error", method: "POST", path: "/instanceGroupManagers$", count: 1000 };

async function passes(cli) {
  const result = await cli.smoke();

  const { group, checks, ...rest } = result.json();
  expect(checks).toMatchObject(STEPS.map((name) => ({ name, status: "ok", seconds: expect.any(Number) })));
  expect({ code: result.code, ...rest }).toEqual({ code: 0, healthy: true, leftovers: [] });
  const story = (suffix) =>
    cli.world.simulator.vmLog
      .filter((entry) => entry.group === group && entry.vm.endsWith(suffix))
      .map(({ kind, template }) => `${kind} ${template.slice(-2)}`)
      .join(", ");
  const [opening, ending] = ["created v1, recreated v2, recreated v1", "stopped v1, started v1, deleted v1"];
  expect(story("-a")).toBe(`${opening}, recreated v1, ${ending}`);
  expect(story("-b")).toBe(`${opening}, ${ending}`);
  await cli.expectAsBefore();
}

async function namesTheMissingPermission(cli) {
  cli.world.addFault({ ...INSERT, ...forbidden("compute.instances.create") });

  const result = await cli.smoke();

  expect(failedStep(result)).toMatchObject({
    name: "create",
    reason: "PermissionDenied",
    fix: expect.stringMatching(
      /^drover-functions@shop-prod\S+ lacks compute.instances.create in shop-prod. Run `npm run deploy/,
    ),
  });
  expect(
    result
      .json()
      .checks.map(({ status }) => status)
      .join(" "),
  ).toMatch(/^ok ok failed (skipped ){7}ok$/);
  await cli.expectAsBefore();
}

async function namesLostAuditEntries(cli) {
  cli.world.addFault({ type: "lost-events", sources: ["audit"] });

  expect(failedStep(await cli.smoke())).toMatchObject({
    name: "repair",
    reason: "AuditEntriesLost",
    message: expect.stringContaining("audit entry"),
    fix: expect.stringContaining("gcloud eventarc triggers list"),
  });
  await cli.expectAsBefore();
}

const CASES = [
  ["passes, and leaves the project as it was", passes],
  ["names the permission that Drover lacks", namesTheMissingPermission],
  ["names lost audit entries", namesLostAuditEntries],
];

describe("in memory", () => {
  test.each(CASES)("%s", async (_title, story) => story(await smokeSandbox()));
});

describeWithEmulators("on Google's emulators", () => {
  test("passes, and names a missing permission and lost audit entries", { timeout: 600_000 }, async () => {
    const cli = await smokeSandbox({ emulators: true });
    for (const [, story] of CASES) await story(cli);
  });
});

test("says what it will create before it does, and prints each step with its time", async () => {
  const cli = await smokeSandbox({ strict: false });
  const running = cli.start(SMOKE);
  const made = [];
  cli.intercept(({ method, path, body }) => {
    if (method === "POST" && /\/(disks|instanceTemplates|instanceGroupManagers)$/.test(path)) {
      made.push({ body, announced: running.seen.stderr.includes(body.name) });
    }
  });

  const { code, stdout } = await running.finished;

  expect(code).toBe(0);
  expect(stdout.trimEnd().split("\n")).toEqual(STEPS.map((name) => expect.stringMatching(`^ok +${name} +\\d+[ms]`)));
  expect(made.map(({ announced }) => announced)).toEqual([true, true, true, true]);
  const { properties } = made[0].body;
  expect(properties.serviceAccounts).toBeUndefined();
  expect(properties.shieldedInstanceConfig.enableSecureBoot).toBe(true);
  expect(properties.networkInterfaces).toEqual([
    {
      network: "projects/shop-prod/global/networks/default",
      subnetwork: "projects/shop-prod/regions/us-central1/subnetworks/default",
    },
  ]);
  await cli.expectAsBefore();
});

test("passes with slow operations, odd answers, lost replies and late audit entries", async () => {
  const cli = await smokeSandbox({ operationSeconds: 45, speed: 400 });
  cli.world.addFault({ type: "odd-answers", betaLinks: true, projectNumbers: true });
  cli.world.addFault({ type: "late-events", sources: ["audit"], by: "90s" });
  cli.world.addFault({
    type: "api-error",
    method: "POST",
    path: "/(disks|instanceTemplates)$",
    when: "after",
    count: 2,
  });
  cli.world.addFault({ type: "api-error", method: "GET", path: "/instances/", count: 3 });
  await passes(cli);
});

test("passes when timers are lost and the tick stands in", async () => {
  const cli = await smokeSandbox();
  cli.world.addFault({ type: "lost-events", sources: ["timer"] });
  await passes(cli);
});

describe("the cause of a failure", () => {
  test.each([
    ["a permission that the role lacks", forbidden("compute.new.use"), "Add compute.new.use to infra/permissions.json"],
    [
      "a permission in a Shared VPC's project",
      forbidden("compute.subnetworks.use", "projects/shop-net/regions/us-central1/subnetworks/vms"),
      "lacks compute.subnetworks.use in shop-net. Deploying grants nothing there",
    ],
    ["a 403 that names no permission", { status: 403 }, "lacks a permission in shop-prod"],
    [
      "an organization policy",
      { status: 412, message: "Constraint constraints/compute.trustedImageProjects violated" },
      "Give an --image",
    ],
  ])("%s", async (_title, error, fix) => {
    const cli = await smokeSandbox();
    cli.world.addFault({ ...INSERT, ...error });
    expect(failedStep(await cli.smoke())).toMatchObject({ name: "create", fix: expect.stringContaining(fix) });
    await cli.expectAsBefore();
  });

  test.each([
    [{ type: "stock-out" }, "create", "NoCapacity"],
    [{ type: "vm-quota", limit: 3 }, "create", "QuotaExceeded"],
    [{ ...INSERT, path: "smoke.*/listManagedInstances", ...forbidden("compute.a.b") }, "create", "PermissionDenied"],
    [{ ...INSERT, path: "/applyUpdatesToInstances", ...forbidden("compute.a.b") }, "release", "PermissionDenied"],
    [{ ...INSERT, path: "/stopInstances", ...forbidden("compute.a.b") }, "sleep", "PermissionDenied"],
    [{ type: "operation-error", method: "POST", path: "/disks$" }, "prepare", "CallFailed"],
    [{ type: "lost-events", sources: ["command"] }, "preflight", "NoReceipt"],
    [{ type: "lost-events" }, "create", "Timeout"],
  ])("%j fails %s with %s", async (fault, name, reason) => {
    const cli = await smokeSandbox();
    cli.world.addFault(fault);
    expect(failedStep(await cli.smoke())).toMatchObject({ name, reason });
    await cli.expectAsBefore();
  });

  test("a call that Drover keeps trying is named when the time runs out", async () => {
    const cli = await smokeSandbox();
    cli.world.addFault({ ...INSERT, status: 503, message: "Backend is down" });
    expect(failedStep(await cli.smoke())).toMatchObject({
      name: "create",
      reason: "Timeout",
      message: expect.stringMatching(/^After 15m: .*Backend is down/),
    });
    await cli.expectAsBefore();
  });

  test("a permission of the user's own is not blamed on Drover", async () => {
    const cli = await smokeSandbox();
    cli.world.addFault({ ...INSERT, method: undefined, path: "/disks", ...forbidden("compute.disks.create") });

    const result = await cli.smoke();

    expect(failedStep(result)).toMatchObject({
      name: "prepare",
      fix: expect.stringContaining("Your own account, not Drover's, lacks compute.disks.create"),
    });
    expect(result.json().leftovers).toEqual([]);
    await cli.expectAsBefore();
  });
});

describe("Compute has the last word, whatever Drover's status says", () => {
  const item = (body, key) => body.metadata.items.find((one) => one.key === key);
  test.each([
    ["release", /-b$/, (vm) => Object.assign(item(vm, "instance-template"), { value: "old" }), "template of"],
    ["undo", /-a$/, (vm) => vm.disks.pop(), "data disk of"],
    ["config", /-data$/, (disk) => Object.assign(disk, { id: "7" }), "the disk's id is 7"],
    ["config", /-a$/, (vm) => Object.assign(vm, { lastStartTimestamp: "always" }), "was not recreated"],
    ["sleep", /-b$/, (vm) => Object.assign(vm, { status: "RUNNING" }), "is RUNNING, not TERMINATED"],
    ["repair", /Managers\//, (group) => Object.assign(group, { listManagedInstancesResults: "PAGELESS" }), "PAGELESS"],
  ])("%s, on reading %s", async (name, path, alter, message) => {
    const cli = await smokeSandbox({ speed: 600 });
    const running = cli.start(`${SMOKE} -o json`);
    cli.intercept((call, usual) => {
      const { stderr } = running.seen;
      const isInStep = stderr.includes(`${name}: started`) && !stderr.includes("cleanup: started");
      if (!isInStep || call.principal || call.method !== "GET" || !path.test(call.path)) return undefined;
      const answer = usual(call);
      if (answer.status === 200) alter(answer.body);
      return answer;
    });

    expect(failedStep(await running.finished)).toMatchObject({
      name,
      reason: "ComputeDisagrees",
      message: expect.stringContaining(message),
    });
    await cli.expectAsBefore();
  });
});

describe("before anything is made", () => {
  const changes = (cli) =>
    cli.world.simulator.calls.filter(({ method, path }) => method !== "GET" && !/\/list/.test(path));

  test.each([
    ["doctor --smoke --project shop-prod --location us-central1", "needs a zone"],
    ["doctor --smoke --project shop-prod", "--location ZONE"],
    ["doctor --smoke --location us-central1-a", "--project PROJECT"],
    [`${SMOKE} --subnet regions/europe-west1/subnetworks/vms`, "a subnet in us-central1"],
    [`${SMOKE} --subnet ../networks`, "--subnet"],
    [`${SMOKE} --image debian-12`, "projects/PROJECT/global/images/NAME"],
    ["doctor --subnet vms", "Add --smoke"],
  ])("drover %s is bad usage", async (line, message) => {
    const cli = await smokeSandbox();
    cli.world.simulator.resetCalls();
    const result = await cli.run(`${line} -o json`);
    expect(result.code).toBe(2);
    expect(result.json().error).toMatchObject({ reason: "Invalid", message: expect.stringContaining(message) });
    expect(changes(cli)).toEqual([]);
  });

  test("a project that Drover does not manage is refused", async () => {
    const cli = await smokeSandbox();
    cli.world.ports.settings.projects = ["shop-dev"];
    cli.world.simulator.resetCalls();

    expect(failedStep(await cli.smoke())).toMatchObject({
      name: "preflight",
      reason: "ProjectNotManaged",
      fix: expect.stringContaining("managed_projects"),
    });
    expect(changes(cli)).toEqual([]);
  });

  test("a region with no subnet for VMs is refused", async () => {
    const cli = await smokeSandbox();
    cli.create("regions/europe-west1/subnetworks", { name: "vms", network: "projects/shop-prod/global/networks/shop" });
    cli.world.simulator.resetCalls();

    expect(failedStep(await cli.smoke())).toMatchObject({ name: "preflight", reason: "NoSubnet" });
    expect(changes(cli)).toEqual([]);
  });
});

describe("the VMs' network and image", () => {
  async function firstTemplate(cli, flags) {
    let template: unknown;
    cli.intercept(({ method, path, body }) => {
      if (method === "POST" && path.endsWith("/instanceTemplates")) template ??= body.properties;
    });
    expect((await cli.smoke(flags)).code).toBe(0);
    return template;
  }

  test("with no default network, a subnet that takes VMs is found", async () => {
    const cli = await smokeSandbox();
    const network = "projects/shop-prod/global/networks/shop";
    cli.create("regions/us-central1/subnetworks", { name: "a-proxies", network, purpose: "REGIONAL_MANAGED_PROXY" });
    cli.create("regions/us-central1/subnetworks", { name: "b-ipv6", network, stackType: "IPV6_ONLY" });
    cli.create("regions/us-central1/subnetworks", { name: "vms", network });

    expect((await firstTemplate(cli)).networkInterfaces).toEqual([
      { network, subnetwork: "projects/shop-prod/regions/us-central1/subnetworks/vms" },
    ]);
  });

  test("--subnet and --image may name other projects", async () => {
    const subnetwork = "projects/shop-net/regions/us-central1/subnetworks/vms";
    const sourceImage = "projects/shop-images/global/images/base";

    expect(await firstTemplate(await smokeSandbox(), `--subnet ${subnetwork} --image ${sourceImage}`)).toMatchObject({
      networkInterfaces: [{ network: "projects/shop-net/global/networks/default", subnetwork }],
      disks: [{ initializeParams: { sourceImage } }],
    });
  });
});
