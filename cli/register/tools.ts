import type { Command } from "commander";
import {
  decimal,
  define,
  fileOption,
  GROUP_HELP,
  type Invoke,
  instant,
  network,
  port,
  ports,
  recursiveOption,
} from "./options.ts";

export function registerMigration(program: Command, invoke: Invoke): void {
  define(
    program,
    "convert",
    "Turn other tools' formats into manifests, offline",
    "convert -f terraform.tfstate --project shop-prod",
  )
    .addOption(fileOption().makeOptionMandatory())
    .addOption(recursiveOption())
    .action((options) => invoke(async (context) => (await import("../commands/convert.ts")).convert(context, options)));

  define(
    program,
    "import",
    "Turn live groups into manifests; reads only",
    "import shop-prod/us-central1/web",
    "import --all --project shop-prod",
  )
    .argument("[GROUP]", GROUP_HELP)
    .option("--all", "every group in --project")
    .action((group, options) =>
      invoke(async (context) => (await import("../commands/import.ts")).importGroups(context, group, options)),
    );
}

export function registerTools(program: Command, invoke: Invoke): void {
  define(program, "demo", "Watch Drover work, with no cloud account", "demo").action(() =>
    invoke(async (context) => (await import("../commands/demo.ts")).demo(context)),
  );

  define(program, "sandbox", "Run Drover against a simulated cloud, on loopback", "sandbox --speed 30")
    .option("--port <n>", "0 picks a free one", port, 8470)
    .option("--speed <x>", "simulated seconds in each real one; 0 stops the clock", decimal, 1)
    .option("--start-time <time>", "where the clock starts, in ISO 8601 (default: now)", instant)
    .option("--operation-seconds <s>", "how long a Compute operation takes", decimal)
    .option("--strict", "templates, images, health checks, disks and addresses must be created before they are named")
    .option("--teams <file>", "the deployment's teams, in JSON")
    .option("--vm-ports <ports>", "the deployment's vm_ports, with commas (default: any)", ports)
    .option("--vpc-egress <network>", "the only network whose VMs are called (default: any)", network)
    .option("--hook-secrets <file>", "the deployment's hook_secrets with their values, in JSON")
    .option("--emulators", "run the built functions against Google's Firestore and Pub/Sub emulators")
    .action((options) => invoke(async (context) => (await import("../commands/sandbox.ts")).sandbox(context, options)));

  define(
    program,
    "doctor",
    "Check a deployment and say how to fix it",
    "doctor --project shop-prod",
    "doctor --smoke --project shop-prod --location us-central1-a",
  )
    .option("--smoke", "take a scratch group of two small VMs through the deployment, then remove it")
    .option("--subnet <subnet>", "for the smoke test's VMs: a name or a link (default: one in the zone's region)")
    .option("--image <link>", "for the smoke test's VMs (default: the latest stable Container-Optimized OS)")
    .action((options) => invoke(async (context) => (await import("../commands/doctor.ts")).doctor(context, options)));

  define(program, "dashboard", "Serve a read-only page on loopback", "dashboard --port 8471")
    .option("--port <n>", "0 picks a free one", port, 8471)
    .action((options) =>
      invoke(async (context) => (await import("../commands/dashboard.ts")).dashboard(context, options)),
    );
}
