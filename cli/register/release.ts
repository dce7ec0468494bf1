import type { Command } from "commander";
import type { ReleaseVerb } from "../commands/release.ts";
import {
  define,
  defineChange,
  dryRunOption,
  type Invoke,
  timeoutOption,
  wholeNumber,
  withReleaseOptions,
} from "./options.ts";

const PIPELINE_HELP = "project/name, or a name that matches one pipeline";

const load = () => import("../commands/release.ts");

export function registerRelease(program: Command, invoke: Invoke): void {
  const release = define(
    program,
    "release",
    "Take one release through a pipeline's groups",
    "release start web --metadata app-tag=2.0.1 --wait",
  );

  const start = defineChange(
    release,
    "start",
    "Release an image, metadata, a machine type or a template, stage by stage",
    "release start web --image projects/shop-images/global/images/web-105 --wait",
    "release start web --metadata app-tag=2.0.1 --dry-run",
  ).argument("<PIPELINE>", PIPELINE_HELP);
  withReleaseOptions(start)
    .option("--replace", "take over at once from the release that is running")
    .addOption(dryRunOption("list each stage's groups, and what each would move from and to"))
    .action((pipeline, options) => invoke(async (context) => (await load()).start(context, pipeline, options)));

  define(release, "status", "Show the latest release, stage by stage", "release status web --wait")
    .argument("<PIPELINE>", PIPELINE_HELP)
    .option("--wait", "follow the release until it is done, fails or is held")
    .addOption(timeoutOption())
    .action((pipeline, options) => invoke(async (context) => (await load()).status(context, pipeline, options)));

  define(release, "list", "List a pipeline's releases and how each ended", "release list web")
    .argument("<PIPELINE>", PIPELINE_HELP)
    .action((pipeline) => invoke(async (context) => (await load()).list(context, pipeline)));

  const steering = (verb: ReleaseVerb, summary: string): Command =>
    defineChange(release, verb, summary, `release ${verb} web --wait`)
      .argument("<PIPELINE>", PIPELINE_HELP)
      .option("--release <number>", "the release you mean (default: the latest)", wholeNumber)
      .action((pipeline, options) => invoke(async (context) => (await load()).steer(context, verb, pipeline, options)));

  steering("promote", "Approve the stage that is waiting");
  steering("pause", "Halt a release and its groups' rollouts");
  steering("resume", "Carry on with a release, or start the one that waits after a failure");
  steering("abort", "Take back every group that an unfinished release moved");
  steering("undo", "Take back every group that the latest release moved");
}
