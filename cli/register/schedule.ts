import { type Command, InvalidArgumentError, Option } from "commander";
import {
  define,
  defineChange,
  duration,
  fileOption,
  type Invoke,
  instant,
  once,
  recursiveOption,
  wholeNumber,
  withTargets,
} from "./options.ts";

const load = () => import("../commands/schedule.ts");

export function registerSchedule(program: Command, invoke: Invoke): void {
  const schedule = define(program, "schedule", "Preview and override schedules", "schedule preview -f web.yaml");

  define(
    schedule,
    "preview",
    "Draw the schedules of manifests, offline",
    "schedule preview -f web.yaml --from 2027-11-22 --to 2027-11-29",
  )
    .addOption(fileOption().makeOptionMandatory())
    .addOption(recursiveOption())
    .option("--from <time>", "a date or an ISO 8601 time, UTC unless it says otherwise (default: now)", instant)
    .option("--to <time>", "the end (default: a week after --from)", instant)
    .action((options) => invoke(async (context) => (await import("../commands/preview.ts")).preview(context, options)));

  const override = defineChange(
    schedule,
    "override",
    "Set a group's size for a while",
    "schedule override web --size 20 --for 2h",
    "schedule override -l env=dev --wake --for 45m",
  );
  withTargets(override)
    .addOption(new Option("--size <n>", "exactly this many VMs").argParser(wholeNumber).conflicts(["min", "wake"]))
    .addOption(
      new Option("--min <n>", "at least this many VMs; it removes none").argParser(wholeNumber).conflicts("wake"),
    )
    .option("--wake", "undo what a schedule has stopped or removed")
    .requiredOption("--for <duration>", "how long it lasts", duration)
    .action((group, options) => invoke(async (context) => (await load()).override(context, group, options)));

  withTargets(defineChange(schedule, "clear", "End an override early", "schedule clear web")).action((group, options) =>
    invoke(async (context) => (await load()).clear(context, group, options)),
  );

  define(
    program,
    "savings",
    "Count the VM-hours that schedules really saved",
    "savings -l env=dev --from 2027-12-01 --to 2028-01-01 --price e2-standard-4=0.134",
  )
    .option("-l, --selector <labels>", "only groups with these labels, deleted ones included", once)
    .requiredOption("--from <time>", "a date or an ISO 8601 time, UTC unless it says otherwise", instant)
    .requiredOption("--to <time>", "the end, which is left out", instant)
    .option("--price <type=amount>", "what one VM of a machine type costs for an hour; may repeat", price)
    .action((options) => invoke(async (context) => (await import("../commands/savings.ts")).savings(context, options)));
}

function price(text: string, earlier = new Map<string, number>()): Map<string, number> {
  const [, type, amount] = /^([a-z][-a-z0-9]*)=(\d{1,9}(?:\.\d+)?|\.\d+)$/.exec(text.trim()) ?? [];
  if (!type)
    throw new InvalidArgumentError(
      "Give MACHINE_TYPE=PER_HOUR, with a point and no currency, such as e2-standard-4=0.134.",
    );
  if (earlier.has(type)) throw new InvalidArgumentError(`Give one price for ${type}.`);
  return new Map([...earlier, [type, Number(amount)]]);
}
