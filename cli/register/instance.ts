import type { Command } from "commander";
import { choice, define, defineChange, fileOption, GROUP_HELP, type Invoke, repeated } from "./options.ts";

const load = () => import("../commands/instance.ts");

const ACTIONS = ["NONE", "REFRESH", "RESTART", "REPLACE"];
const REMOVAL_MODES = ["removeStateLater", "removeStateNow", "deleteInstance"];
const ALLOW_DESTROY_HELP = "allow the loss of stateful VMs, disks and addresses";

const RESTARTS = [
  ["restart", "Restart the named VMs, within the disruption budget"],
  ["replace", "Make the named VMs again, within the disruption budget; only preserved disks and addresses stay"],
] as const;

export function registerInstance(program: Command, invoke: Invoke): void {
  const instance = define(
    program,
    "instance",
    "List, restart and replace VMs, and edit per-instance configs",
    "instance list db",
  );

  define(instance, "list", "List a group's VMs", "instance list db")
    .argument("<GROUP>", GROUP_HELP)
    .action((group) => invoke(async (context) => (await load()).list(context, group)));

  defineChange(
    instance,
    "put",
    "Create or change per-instance configs",
    "instance put db db-0 --metadata role=primary --disk data=db-data-0",
    "instance put db -f instances.yaml",
  )
    .argument("<GROUP>", GROUP_HELP)
    .argument("[VM...]", "the VMs to configure")
    .addOption(fileOption("whole configs by VM name, or one config for the VMs named"))
    .option("--metadata <key=value>", "set a metadata item; may repeat", repeated)
    .option("--remove-metadata <key>", "remove a metadata item; may repeat", repeated)
    .option("--disk <device=disk[,mode=M][,autoDelete=R]>", "keep a disk attached; may repeat", repeated)
    .option("--internal-ip <nic=address[,autoDelete=R]>", "keep an internal address; may repeat", repeated)
    .option("--external-ip <nic=address[,autoDelete=R]>", "keep an external address; may repeat", repeated)
    .addOption(choice("--minimal-action <action>", "the least to do to the VM", ACTIONS))
    .addOption(choice("--most-disruptive-allowed-action <action>", "the most to do to the VM", ACTIONS))
    .addOption(choice("--on-remove <mode>", "what a later removal does", REMOVAL_MODES))
    .option("--allow-destroy", ALLOW_DESTROY_HELP)
    .action((group, names, options) => invoke(async (context) => (await load()).put(context, group, names, options)));

  defineChange(
    instance,
    "remove",
    "Remove per-instance configs",
    "instance remove db db-2 --on-remove deleteInstance --allow-destroy",
  )
    .argument("<GROUP>", GROUP_HELP)
    .argument("<VM...>", "the VMs whose configs go")
    .addOption(choice("--on-remove <mode>", "what happens to the VM (default: its own onRemove)", REMOVAL_MODES))
    .option("--allow-destroy", ALLOW_DESTROY_HELP)
    .action((group, names, options) =>
      invoke(async (context) => (await load()).remove(context, group, names, options)),
    );

  for (const [verb, summary] of RESTARTS) {
    defineChange(instance, verb, summary, `instance ${verb} db db-1 db-2 --wait`)
      .argument("<GROUP>", GROUP_HELP)
      .argument("<VM...>", `the VMs to ${verb}`)
      .action((group, names, options) =>
        invoke(async (context) => (await load()).restart(context, verb, group, names, options)),
      );
  }
}
