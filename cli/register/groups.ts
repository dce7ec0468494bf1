import { type Command, Option } from "commander";
import {
  allowDestroyOption,
  define,
  defineChange,
  fileOption,
  GROUP_HELP,
  type Invoke,
  ignoreFreezeOption,
  instantOrAge,
  once,
  recursiveOption,
  wholeNumber,
  withSequenceOptions,
  withTargets,
} from "./options.ts";

export function registerGroups(program: Command, invoke: Invoke): void {
  define(program, "validate", "Check manifests, offline", "validate -f groups/")
    .addOption(fileOption().makeOptionMandatory())
    .addOption(recursiveOption())
    .action((options) =>
      invoke(async (context) => (await import("../commands/validate.ts")).validate(context, options)),
    );

  define(
    program,
    "plan",
    "Show what apply would change; reads only",
    "plan -f groups/",
    "plan -R -f groups/ -l team=shop -o markdown",
  )
    .addOption(fileOption().makeOptionMandatory())
    .addOption(recursiveOption())
    .addOption(allowDestroyOption())
    .addOption(ignoreFreezeOption())
    .option("-l, --selector <labels>", "also list the managed groups with these labels that the input lacks")
    .option("--exit-code", "exit 5 if anything would change")
    .action((options) => invoke(async (context) => (await import("../commands/plan.ts")).plan(context, options)));

  const apply = defineChange(
    program,
    "apply",
    "Create or change groups and pipelines from manifests",
    "apply -f web.yaml --wait",
    "apply -f groups/ --allow-destroy db",
  )
    .addOption(fileOption().makeOptionMandatory())
    .addOption(recursiveOption())
    .addOption(allowDestroyOption())
    .addOption(ignoreFreezeOption());
  withSequenceOptions(apply).action((options) =>
    invoke(async (context) => (await import("../commands/apply.ts")).apply(context, options)),
  );

  define(
    program,
    "get",
    "Show the fleet, a group or a pipeline",
    "get -l team=shop",
    "get --attention",
    "get web --watch",
  )
    .argument("[GROUP]", `${GROUP_HELP}; or pipeline/NAME`)
    .option("-l, --selector <labels>", "only groups with these labels: key=value, key!=value, key or !key")
    .option("--attention", "only groups that a person should look at")
    .option("-w, --watch", "keep the view up to date until interrupted")
    .action((group, options) =>
      invoke(async (context) => (await import("../commands/get.ts")).get(context, group, options)),
    );

  define(program, "history", "List a group's revisions and how each ended", "history web")
    .argument("<GROUP>", GROUP_HELP)
    .action((group) => invoke(async (context) => (await import("../commands/history.ts")).history(context, group)));

  define(
    program,
    "log",
    "Show who asked for what, and what came of it",
    "log web --since 2d",
    "log -l env=prod --since 2027-03-02 --until 2027-03-03",
  )
    .argument("[GROUP]", `${GROUP_HELP}; or pipeline/NAME`)
    .option("-l, --selector <labels>", "only groups and pipelines with these labels, deleted groups included", once)
    .option("--since <time>", "a date, an ISO 8601 time, or an age such as 2d", instantOrAge)
    .option("--until <time>", "the same; entries at that time are left out", instantOrAge)
    .option("--by <who>", "only what this sender claims")
    .option("--limit <n>", "at most this many, the newest", wholeNumber, 1000)
    .action((group, options) =>
      invoke(async (context) => (await import("../commands/log.ts")).log(context, group, options)),
    );

  defineChange(
    program,
    "delete",
    "Delete a group or a pipeline, or only stop managing a group",
    "delete web --allow-destroy --wait",
    "delete web --orphan --restore --wait",
  )
    .usage("[options] <GROUP>")
    .argument("[GROUP]", `${GROUP_HELP}; or pipeline/NAME`)
    .option("--orphan", "forget the group and leave it running")
    .option("--restore", "with --orphan: first give back what a schedule, override or rollout has borrowed")
    .addOption(allowDestroyOption())
    .action((group, options) =>
      invoke(async (context) => (await import("../commands/delete.ts")).deleteGroup(context, group, options)),
    );

  const all = new Option("--all", "every group, within --project and --location");

  withTargets(defineChange(program, "pause", "Stop Drover from changing a group", "pause web", "pause -l env=prod"))
    .addOption(all)
    .action((group, options) =>
      invoke(async (context) => (await import("../commands/pause.ts")).pause(context, group, options)),
    );

  withTargets(defineChange(program, "resume", "Let Drover change a paused group again", "resume web --revert"))
    .addOption(all)
    .option("--revert", "undo what others changed during the pause")
    .action((group, options) =>
      invoke(async (context) => (await import("../commands/pause.ts")).resume(context, group, options)),
    );
}
