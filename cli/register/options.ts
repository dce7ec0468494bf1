import { type Command, InvalidArgumentError, Option } from "commander";
import { DAY, parseDuration } from "../../shared/time/duration.ts";
import type { InstantOrAge } from "../commands/log.ts";
import type { Context } from "../context/context.ts";
import type { ExitCode } from "../errors/errors.ts";

/** Runs a command's code. Registrations import that code inside `action`, so only what runs is loaded. */
export type Invoke = (action: (context: Context) => Promise<ExitCode>) => Promise<void>;

export const GROUP_HELP = "project/location/name, a link, or any shorter form that matches one group";

/** Adds a subcommand. `examples` are what follows `drover`. */
export function define(parent: Command, name: string, summary: string, ...examples: [string, ...string[]]): Command {
  const lines = examples.map((example) => `  drover ${example}`).join("\n");
  return parent
    .command(name)
    .description(summary)
    .addHelpText("after", `\n${examples.length > 1 ? "Examples" : "Example"}:\n${lines}`);
}

/** Adds a subcommand that changes something. */
export function defineChange(...definition: Parameters<typeof define>): Command {
  return define(...definition)
    .option("--wait", "follow the change until it is done, fails or is held")
    .addOption(timeoutOption())
    .option("--by <who>", "who asks, for the journal (default: the CI actor, or the signed-in account)")
    .option("--note <text>", "why, for the journal");
}

export function timeoutOption(): Option {
  return new Option("--timeout <duration>", "stop waiting after this long; cancels nothing").argParser(timeout);
}

export function fileOption(help = "a file, a folder or - for standard input; may repeat"): Option {
  return new Option("-f, --file <path>", help).argParser(repeated);
}

export function recursiveOption(): Option {
  return new Option("-R, --recursive", "also read the subfolders of a folder");
}

export function allowDestroyOption(): Option {
  return new Option("--allow-destroy [GROUP...]", "allow the loss of groups, stateful VMs, disks and addresses");
}

export function withSequenceOptions(command: Command): Command {
  return command
    .option("--sequence <n>", "a build number; one below the last is refused", wholeNumber)
    .option("--sequence-name <name>", "compare the build number only with others of this name")
    .option("--reset-sequence", "forget the sequence's highest build number first");
}

/** What to release, for `rollout start` and `release start`. */
export function withReleaseOptions(command: Command): Command {
  command
    .option("--image <image>", "the boot disk's image or image family: a name or a link", once)
    .option("--metadata <key=value>", "set a metadata item; may repeat", repeated)
    .option("--machine-type <type>", "such as n2-standard-8", once)
    .option("--template <template>", "in place of those, an existing template's name or link");
  return withSequenceOptions(command).addOption(ignoreFreezeOption());
}

export function ignoreFreezeOption(): Option {
  return new Option("--ignore-freeze", "go ahead during a freeze window");
}

export function dryRunOption(help: string): Option {
  return new Option("--dry-run", `${help}; sends nothing`).conflicts("wait");
}

/** For a verb that takes one group, or all that a selector matches. */
export function withTargets(command: Command): Command {
  const selector = new Option("-l, --selector <labels>", "in place of GROUP, every group with these labels");
  return command
    .argument("[GROUP]", GROUP_HELP)
    .addOption(selector.argParser(once).conflicts(["rollout", "toRevision"]))
    .addOption(dryRunOption("say what each group would answer"));
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function once(value: string, earlier: string | undefined): string {
  if (earlier !== undefined) throw new InvalidArgumentError(`Give it once: it is already "${earlier}".`);
  return value;
}

export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError("Give a whole number, 0 or more.");
  return Number(text);
}

export function port(text: string): number {
  if (wholeNumber(text) > 65535) throw new InvalidArgumentError("Give a port up to 65535, or 0 for any free one.");
  return Number(text);
}

export function ports(text: string): number[] {
  const numbers = text.split(",").map((one) => (/^\d+$/.test(one.trim()) ? Number(one) : 0));
  if (numbers.every((one) => one >= 1 && one <= 65535)) return numbers;
  throw new InvalidArgumentError("Give ports from 1 to 65535, such as 8008,2379.");
}

export function network(text: string): string {
  if (/^projects\/[^/]+\/global\/networks\/[^/]+$/.test(text)) return text;
  throw new InvalidArgumentError("Give a network as projects/PROJECT/global/networks/NAME.");
}

export function decimal(text: string): number {
  if (!/^\d{1,9}(\.\d+)?$/.test(text)) throw new InvalidArgumentError("Give a number, 0 or more.");
  return Number(text);
}

/** Checks a duration and keeps it as typed. */
export function duration(text: string): string {
  if (!parseDuration(text)) throw new InvalidArgumentError("Give a duration with its unit, such as 90s, 10m or 2h.");
  return text;
}

function timeout(text: string): number {
  const ms = parseDuration(duration(text)) ?? 0;
  if (ms > 7 * DAY) throw new InvalidArgumentError("The longest timeout is 7d. Leave it out to wait without limit.");
  return ms;
}

/** Epoch milliseconds. A time with no offset is UTC, as are all times that Drover prints. */
export function instant(text: string): number {
  return instantIn(text, "a date or an ISO 8601 time");
}

export function instantOrAge(text: string): InstantOrAge {
  const ageMs = parseDuration(text);
  return ageMs ? { ageMs } : { at: instantIn(text, "an age like 2d, or a date or an ISO 8601 time") };
}

function instantIn(text: string, expected: string): number {
  const [, day = "", time = "00:00", offset = "Z"] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:?\d\d)?)?$/.exec(text.toUpperCase()) ?? [];
  const ms = Date.parse(`${day}T${time}${offset}`);
  // Date.parse turns 30 February into a day in March.
  if (Number.isNaN(ms) || !new Date(day).toISOString().startsWith(day)) {
    throw new InvalidArgumentError(`Give ${expected}, such as 2027-11-26 or 2027-11-26T08:00:00Z.`);
  }
  return ms;
}

/** One of `choices`, in any letter case. */
export function choice(flags: string, help: string, choices: readonly string[]): Option {
  return new Option(flags, help).choices(choices).argParser((text) => {
    const match = choices.find((known) => known.toLowerCase() === text.toLowerCase());
    if (!match) throw new InvalidArgumentError(`Choose one of ${choices.join(", ")}.`);
    return match;
  });
}
