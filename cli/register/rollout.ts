import { type Command, Option } from "commander";
import type { SteeringVerb } from "../commands/rollout.ts";
import {
  define,
  defineChange,
  GROUP_HELP,
  type Invoke,
  once,
  timeoutOption,
  wholeNumber,
  withReleaseOptions,
  withTargets,
} from "./options.ts";

const load = () => import("../commands/rollout.ts");

export function registerRollout(program: Command, invoke: Invoke): void {
  const rollout = define(
    program,
    "rollout",
    "Start, follow and steer rollouts",
    "rollout start web --metadata app-tag=2.0.1 --wait",
  );

  const start = defineChange(
    rollout,
    "start",
    "Release an image, metadata, a machine type or a template",
    "rollout start web --image projects/shop-images/global/images/web-105 --wait",
    "rollout start web --metadata app-tag=2.0.1 --machine-type n2-standard-8",
    "rollout start web --template web-v2",
  ).argument("<GROUP>", GROUP_HELP);
  withReleaseOptions(start).action((group, options) =>
    invoke(async (context) => (await load()).start(context, group, options)),
  );

  define(rollout, "status", "Show the latest rollout", "rollout status web --wait")
    .argument("<GROUP>", GROUP_HELP)
    .option("--wait", "follow the rollout until it is done, fails or is held")
    .addOption(timeoutOption())
    .action((group, options) => invoke(async (context) => (await load()).status(context, group, options)));

  const ofOne = (command: Command): Command => command.argument("<GROUP>", GROUP_HELP);
  const steering = (verb: SteeringVerb, summary: string, address = withTargets, ...examples: string[]): Command =>
    address(defineChange(rollout, verb, summary, `rollout ${verb} web --wait`, ...examples))
      .option("--rollout <revision>", "the rollout you mean (default: the latest)", wholeNumber)
      .action((group, options) => invoke(async (context) => (await load()).steer(context, verb, group, options)));

  steering("promote", "Open the approval gate", ofOne).option("--full", "skip the remaining steps");
  steering("pause", "Halt a rollout and its clocks");
  steering("resume", "Carry on with a paused rollout");
  steering("abort", "Go back to the last healthy revision");
  steering("retry", "Try a failed, aborted or undone rollout again", ofOne);
  const from = new Option("--from <template-or-image>", "only a group that runs this; needed with --selector");
  steering("undo", "Go back from a finished rollout", withTargets, "rollout undo -l app=web --from web-106 --dry-run")
    .option("--to-revision <revision>", "a revision from drover history (default: the one before)", wholeNumber)
    .addOption(from.argParser(once).conflicts(["rollout", "toRevision"]));

  defineChange(rollout, "restart", "Restart every VM, within the disruption budget", "rollout restart db --wait")
    .argument("<GROUP>", GROUP_HELP)
    .action((group, options) => invoke(async (context) => (await load()).restart(context, group, options)));
}
