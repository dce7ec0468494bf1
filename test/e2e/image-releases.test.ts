import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { TOPICS } from "../../shared/model/commands.ts";
import { cliSandbox } from "../support/cli.ts";
import { describeWithTools, openTofu } from "../support/real-clients.ts";

const WEB = "shop-prod/us-central1/web";
const TEMPLATES = "/compute/v1/projects/shop-prod/global/instanceTemplates";
const image = (name) => `projects/shop-images/global/images/${name}`;

test("plan, get and history say what a release changes", async () => {
  const cli = await cliSandbox();
  expect((await cli.runThrough("apply -f examples/web.yaml --wait")).code).toBe(0);

  const planned = await cli.run("plan -f examples/changes/web-good-release.yaml");
  const started = await cli.runThrough(
    "rollout start web --metadata app-tag=2.0.1 --machine-type n2-standard-8 --wait",
  );
  const [got, history, again] = [
    await cli.run("get web"),
    await cli.run("history web"),
    await cli.run("plan -f examples/web.yaml"),
  ];

  expect(planned.stdout).toMatch(/\+ make template web-\w+ from web-base \(image web-104 → web-105\)/);
  expect(started.code).toBe(0);
  for (const said of [started.stderr, got.stdout, history.stdout])
    expect(said).toContain("machine type e2-small → n2-standard-8");
  for (const { stdout } of [got, again]) {
    expect(stdout).toMatch(/manifest: image web-104\n +released: machine type n2-standard-8, metadata app-tag=2.0.1/);
  }
  expect(again.stdout).toContain("No changes");
  expect(cli.world.simulator.vmsOf(WEB).map(({ metadata }) => metadata["app-tag"])).toEqual(Array(6).fill("2.0.1"));
});

test("gcloud's list of metadata items is one value, with a warning", async () => {
  const cli = await cliSandbox();
  await cli.run("apply -f examples/web.yaml");

  const { stderr } = await cli.run("rollout start web --metadata a=1,b=2");

  expect(stderr).toContain('",b=" is part of the value of "a"');
});

test.each([
  ["", "Say what to release"],
  ["--template v2 --image web-105", "cannot go with"],
  ["--image web-104 --image web-105", "Give it once"],
  ["--metadata app-tag", "needs NAME=VALUE"],
  ["--image debian-cloud/debian-12", "projects/PROJECT/global/images/family/NAME"],
])("rollout start %s is bad input", async (flags, advice) => {
  const cli = await cliSandbox();
  await cli.run("apply -f examples/web.yaml");

  const answer = await cli.run(`rollout start web ${flags}`.trim());

  expect(answer).toMatchObject({ code: 2, stderr: expect.stringContaining(advice) });
});

const BASE = `
resource "google_compute_instance_template" "base" {
  name           = "web-base"
  machine_type   = "n2-standard-2"
  can_ip_forward = true
  tags           = ["https"]
  labels         = { team = "shop" }
  metadata       = { app-tag = "2.0.0", enable-oslogin = "TRUE" }

  disk {
    source_image = "debian-cloud/debian-12"
    disk_size_gb = 20
    disk_type    = "pd-balanced"
  }
  disk {
    boot         = false
    device_name  = "data"
    source_image = "${image("seed-data")}"
    disk_size_gb = 100
    labels       = { holds = "data" }
  }
  network_interface {
    network = "default"
    access_config {}
  }
  network_interface {
    network  = "backend"
    nic_type = "GVNIC"
  }
  scheduling {
    provisioning_model          = "SPOT"
    preemptible                 = true
    automatic_restart           = false
    instance_termination_action = "STOP"
  }
  service_account {
    email  = "web@shop-prod.iam.gserviceaccount.com"
    scopes = ["cloud-platform"]
  }
  shielded_instance_config {
    enable_secure_boot = true
  }
}
`;

describeWithTools(["tofu"], "with OpenTofu", () => {
  async function start() {
    const cli = await cliSandbox();
    const tofu = await openTofu({
      endpoint: cli.endpoint,
      project: "shop-prod",
      providerSettings: 'poll_interval = "1s"',
    });
    onTestFinished(tofu.close);
    return { cli, tofu, simulator: cli.world.simulator };
  }

  test("the provider's template is copied with only the named fields changed", { timeout: 600_000 }, async () => {
    const { cli, tofu, simulator } = await start();
    const propertiesOf = (name) => simulator.peek({ method: "GET", path: `${TEMPLATES}/${name}` }).body.properties;
    tofu.write("main.tf", BASE);
    const clock = setInterval(() => cli.advance("1s"), 100);
    await tofu.apply().finally(() => clearInterval(clock));
    // No provider can send a property that it does not know, so Compute is made to have gained one since.
    const future = { quantumConfig: { qubits: 8, modes: ["ENTANGLED"] } };
    simulator.addTemplate("shop-prod", "web-base", { properties: { ...propertiesOf("web-base"), ...future } });
    const base = propertiesOf("web-base");
    expect(base).toMatchObject({
      ...future,
      disks: [{ boot: true }, { deviceName: "data" }],
      networkInterfaces: [{ accessConfigs: [{}] }, { nicType: "GVNIC" }],
      scheduling: { provisioningModel: "SPOT" },
      serviceAccounts: [{ email: "web@shop-prod.iam.gserviceaccount.com" }],
      shieldedInstanceConfig: { enableSecureBoot: true },
    });

    await cli.runThrough("apply -f examples/web.yaml --wait");
    const flags = `--image ${image("web-105")} --metadata app-tag=2.0.1 --machine-type n2-standard-8`;
    expect((await cli.runThrough(`rollout start web ${flags} --wait`)).code).toBe(0);

    const wanted = structuredClone(base);
    wanted.machineType = "n2-standard-8";
    wanted.disks[0].initializeParams.sourceImage = image("web-105");
    wanted.metadata.items.find(({ key }) => key === "app-tag").value = "2.0.1";
    wanted.metadata.fingerprint = expect.any(String);
    expect(Object.keys(cli.templatesOf(WEB)).map(propertiesOf)).toEqual([wanted]);
  });

  test("the Scheduler job's message patches a group", { timeout: 600_000 }, async () => {
    const { cli, tofu, simulator } = await start();
    await cli.runThrough("apply -f examples/web.yaml --wait");
    tofu.write("main.tf", readFileSync("examples/monthly-patching.tf", "utf8"));
    await tofu.run("plan", "-out=plan");
    const [job] = JSON.parse(await tofu.run("show", "-json", "plan")).planned_values.root_module.resources;
    const [{ topic_name, data }] = job.values.pubsub_target;
    simulator.addImage("debian-cloud", "debian-12-bookworm-v20270301", { family: "debian-12" });

    expect(topic_name).toBe(`projects/shop-prod/topics/${TOPICS.rollouts}`);
    cli.world.publish(TOPICS.rollouts, { data });
    await cli.advance("1h");

    expect(new Set(simulator.vmsOf(WEB).map((vm) => vm.image))).toEqual(new Set(["debian-12-bookworm-v20270301"]));
  });
});
