import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { ComputeSimulator } from "../../sandbox/compute/simulator.ts";
import { listenOnLoopback } from "../support/loopback.ts";
import { describeWithTools, openGcloud, openTofu } from "../support/real-clients.ts";

const SLOW = 600_000;

/** A strict simulator on loopback. A minute passes before each request, so no client has to wait. */
async function serveSimulator() {
  const sim = new ComputeSimulator({ startTime: Date.parse("2027-01-04T12:00:00Z"), strict: true });
  const server = await listenOnLoopback(
    createServer(async (request, response) => {
      const url = new URL(request.url, "http://127.0.0.1");
      const sent = await text(request);
      sim.advanceTo(sim.now + 60_000);
      const { status, body } = sim.request({
        method: request.method,
        path: url.pathname,
        query: Object.fromEntries(url.searchParams),
        body: sent ? JSON.parse(sent) : undefined,
      });
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    }),
  );
  onTestFinished(server.close);
  return { sim, endpoint: server.url };
}

describeWithTools(["gcloud"], "gcloud against the simulator", () => {
  async function start() {
    const { sim, endpoint } = await serveSimulator();
    const gcloud = await openGcloud({ endpoint, project: "shop" });
    onTestFinished(gcloud.close);
    sim.addTemplate("shop", "v1");
    sim.addTemplate("shop", "v2");
    return { sim, groups: (command) => gcloud.json("compute", "instance-groups", ...command.split(" ")) };
  }

  test("creates, resizes, updates, describes and lists a zonal group", { timeout: SLOW }, async () => {
    const { sim, groups } = await start();
    const web = "web --zone=us-central1-a";
    await groups(`managed create ${web} --template=v1 --size=2`);
    await groups(`managed resize ${web} --size=3`);
    await groups(`managed update ${web} --description=shop --stateful-disk=device-name=data`);
    await groups(`set-named-ports ${web} --named-ports=http:8080`);

    expect(await groups(`managed describe ${web}`)).toMatchObject({
      targetSize: 3,
      description: "shop",
      namedPorts: [{ name: "http", port: 8080 }],
      statefulPolicy: { preservedState: { disks: { data: { autoDelete: "NEVER" } } } },
      status: { isStable: true },
    });
    expect(await groups("managed list --filter=name=web")).toMatchObject([{ name: "web", size: "3" }]);
    expect(sim.vmsOf("shop/us-central1-a/web").map((vm) => vm.healthy)).toEqual([true, true, true]);
  });

  test("rolls out, autoscales and deletes a regional group", { timeout: SLOW }, async () => {
    const { sim, groups } = await start();
    const web = "web --region=us-central1";
    await groups(`managed create ${web} --template=v1 --size=3`);
    await groups(`managed rolling-action start-update ${web} --version=template=v2`);
    await groups(`managed set-autoscaling ${web} --min-num-replicas=4 --max-num-replicas=6`);
    expect(await groups(`managed list-instances ${web}`)).toHaveLength(4);
    expect(sim.vmsOf("shop/us-central1/web").map((vm) => vm.template)).toEqual(["v2", "v2", "v2", "v2"]);

    await groups(`managed delete ${web}`);
    expect(sim.groups()).toEqual([]);
  });
});

const configuration = ({ release, min, port }) => `
resource "google_compute_instance_template" "app" {
  for_each     = toset(["v1", "v2"])
  name         = "app-\${each.key}"
  machine_type = "e2-small"
  metadata     = { release = each.key }
  disk {
    source_image = "debian-cloud/debian-12"
  }
  network_interface {
    network = "default"
  }
}

resource "google_compute_health_check" "alive" {
  name = "alive"
  http_health_check {
    port = 8080
  }
}

resource "google_compute_region_instance_group_manager" "web" {
  name               = "web"
  region             = "us-central1"
  base_instance_name = "web"
  version {
    instance_template = google_compute_instance_template.app["${release}"].id
  }
  named_port {
    name = "http"
    port = ${port}
  }
  auto_healing_policies {
    health_check      = google_compute_health_check.alive.id
    initial_delay_sec = 120
  }
  update_policy {
    type                  = "PROACTIVE"
    minimal_action        = "REPLACE"
    max_surge_fixed       = 3
    max_unavailable_fixed = 0
  }
}

resource "google_compute_region_autoscaler" "web" {
  name   = "web"
  region = "us-central1"
  target = google_compute_region_instance_group_manager.web.id
  autoscaling_policy {
    min_replicas = ${min}
    max_replicas = 9
    cpu_utilization {
      target = 0.7
    }
    scaling_schedules {
      name                  = "sale"
      schedule              = "0 8 26 11 * 2030"
      duration_sec          = 3600
      min_required_replicas = 8
    }
  }
}

resource "google_compute_disk" "data" {
  count = 2
  name  = "data-\${count.index}"
  zone  = "us-central1-a"
  size  = 20
}

resource "google_compute_instance_group_manager" "db" {
  name               = "db"
  zone               = "us-central1-a"
  base_instance_name = "db"
  version {
    instance_template = google_compute_instance_template.app["v1"].id
  }
  stateful_internal_ip {
    interface_name = "nic0"
    delete_rule    = "ON_PERMANENT_INSTANCE_DELETION"
  }
}

resource "google_compute_per_instance_config" "db" {
  count                      = 2
  name                       = "db-\${count.index}"
  zone                       = "us-central1-a"
  instance_group_manager     = google_compute_instance_group_manager.db.name
  remove_instance_on_destroy = true
  preserved_state {
    metadata = { port = "${port}" }
    disk {
      device_name = "data"
      source      = google_compute_disk.data[count.index].id
    }
  }
}
`;

const SPARSE_POLICY = `
resource "google_compute_instance_group_manager" "api" {
  name               = "api"
  zone               = "europe-west1-b"
  base_instance_name = "api"
  target_size        = 3
  update_policy {
    minimal_action  = "REPLACE"
    type            = "PROACTIVE"
    max_surge_fixed = 2
  }
  version {
    instance_template = "projects/shop/global/instanceTemplates/api-1"
  }
}
`;

describeWithTools(["tofu"], "OpenTofu's Google provider against the simulator", () => {
  test("makes a zonal group whose update policy leaves most arguments out", { timeout: SLOW }, async () => {
    const { sim, endpoint } = await serveSimulator();
    const tofu = await openTofu({ endpoint, project: "shop", providerSettings: 'poll_interval = "100ms"' });
    onTestFinished(tofu.close);
    sim.addTemplate("shop", "api-1");
    tofu.write("main.tf", SPARSE_POLICY);

    await tofu.apply();

    expect(sim.vmsOf("shop/europe-west1-b/api")).toMatchObject(Array(3).fill({ template: "api-1" }));
    const path = "/compute/v1/projects/shop/zones/europe-west1-b/instanceGroupManagers/api";
    const { updatePolicy } = sim.peek({ method: "GET", path }).body;
    expect(updatePolicy).toMatchObject({ type: "PROACTIVE", replacementMethod: "SUBSTITUTE", maxSurge: { fixed: 2 } });
  });

  test("applies, plans no change, updates and destroys", { timeout: SLOW }, async () => {
    const { sim, endpoint } = await serveSimulator();
    const tofu = await openTofu({ endpoint, project: "shop", providerSettings: 'poll_interval = "100ms"' });
    onTestFinished(tofu.close);
    const web = () => sim.vmsOf("shop/us-central1/web").map((vm) => vm.template);
    const db = () => sim.vmsOf("shop/us-central1-a/db");
    async function applyAndPlan(settings) {
      tofu.write("main.tf", configuration(settings));
      await tofu.apply();
      const { stdout, stderr } = await tofu.plan();
      expect(stdout + stderr).toContain("No changes.");
    }

    await applyAndPlan({ release: "v1", min: 3, port: 8080 });
    expect(web()).toEqual(Array(3).fill("app-v1"));
    expect(db()).toMatchObject([
      { name: "db-0", disks: { data: "data-0" }, metadata: { port: "8080" } },
      { name: "db-1", disks: { data: "data-1" }, metadata: { port: "8080" } },
    ]);

    await applyAndPlan({ release: "v2", min: 4, port: 9090 });
    expect(web()).toEqual(Array(4).fill("app-v2"));
    expect(db()).toMatchObject(Array(2).fill({ metadata: { port: "9090" }, startCount: 1 }));

    await tofu.destroy();
    expect([...sim.groups(), ...sim.disks, ...sim.addresses]).toEqual([]);
  });
});
