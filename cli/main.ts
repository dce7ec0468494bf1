import { Command, CommanderError } from "commander";
import packageJson from "../package.json" with { type: "json" };
import { DEFAULT_DATABASE } from "../shared/google/firestore/layout.ts";
import { type Backend, deploymentProject } from "./backend/backend.ts";
import { openBackend } from "./backend/open-backend.ts";
import type { Context, GlobalOptions } from "./context/context.ts";
import { type GlobalFlags, globalOptions } from "./context/global-options.ts";
import { CliError, EXIT, type ExitCode, InputError, messageOf } from "./errors/errors.ts";
import { registerGroups } from "./register/groups.ts";
import { registerInstance } from "./register/instance.ts";
import { choice, type Invoke } from "./register/options.ts";
import { registerRelease } from "./register/release.ts";
import { registerRollout } from "./register/rollout.ts";
import { registerSchedule } from "./register/schedule.ts";
import { registerMigration, registerTools } from "./register/tools.ts";
import type { Io } from "./terminal/io.ts";
import { codeBlock, MAX_COMMENT_LENGTH, shortened } from "./terminal/markdown.ts";
import { FORMATS, Output } from "./terminal/output.ts";
import { printable } from "./terminal/printable.ts";

const FOOTER = `
Examples:
  drover demo
  drover apply -f web.yaml --wait

With DROVER_ENDPOINT set, drover talks to that sandbox and to nothing else.
Exit codes: 0 done, 1 refused or failed, 2 bad usage or input, 3 held, 4 superseded, 5 plan --exit-code found changes.`;

/** The whole command tree. Parsing throws a `CommanderError` for bad usage, and hands good usage to `invoke`. */
export function buildProgram(io: Pick<Io, "stdout" | "stderr">, invoke: Invoke): Command {
  const program = new Command("drover")
    .description("Runs Compute Engine managed instance groups from one manifest per group.")
    .version(packageJson.version)
    .exitOverride()
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({
      writeOut: (text) => io.stdout.write(text),
      writeErr: (text) => io.stderr.write(text),
      outputError: (text, write) => write(printable(text)),
    })
    .showHelpAfterError("Add --help for usage and an example.")
    .addHelpText("after", FOOTER)
    .addOption(choice("-o, --output <format>", "how to print the result", FORMATS).default("text"))
    .option("--project <project>", "the project of groups that name none")
    .option("--location <location>", "the zone or region of groups that name none")
    .option("--drover-project <project>", "where Drover is deployed (env: DROVER_PROJECT)")
    .option("--database <name>", `its Firestore database (env: DROVER_DATABASE, default: "${DEFAULT_DATABASE}")`)
    .option("--team <name>", "send commands on this team's topic (env: DROVER_TEAM)")
    .option("--billing-project <project>", "the project that API calls are charged to");

  registerGroups(program.commandsGroup("Groups:"), invoke);
  program.commandsGroup("Workflows:");
  registerRollout(program, invoke);
  registerRelease(program, invoke);
  registerInstance(program, invoke);
  registerSchedule(program, invoke);
  registerMigration(program.commandsGroup("Moving in:"), invoke);
  registerTools(program.commandsGroup("Tools:"), invoke);
  return program.helpCommand(true);
}

/** Runs one command line. It never throws and never ends the process. */
export async function run(args: string[], io: Io): Promise<ExitCode> {
  let exitCode: ExitCode = EXIT.ok;
  const program = buildProgram(io, async (action) => {
    exitCode = await withContext(globalOptions(program.opts<GlobalFlags>(), io.env), io, action);
  });
  try {
    await program.parseAsync(args, { from: "user" });
    return exitCode;
  } catch (error) {
    return report(error, new Output(io, program.opts().output));
  }
}

async function withContext(options: GlobalOptions, io: Io, action: Parameters<Invoke>[0]): Promise<ExitCode> {
  const backends = new Map<string | undefined, Promise<Backend>>();
  const backend: Context["backend"] = (groupProject) => {
    const deployment = options.endpoint ?? deploymentProject(options, groupProject);
    const opened = backends.get(deployment) ?? openBackend(options, groupProject);
    backends.set(deployment, opened);
    return opened;
  };
  try {
    return await action({ options, io, output: new Output(io, options.output), backend });
  } finally {
    await Promise.allSettled([...backends.values()].map(async (opened) => (await opened).close()));
  }
}

function report(thrown: unknown, output: Output): ExitCode {
  if (thrown instanceof CommanderError && thrown.exitCode === 0) return EXIT.ok;
  const error = asCliError(thrown);
  // Commander has already printed its own.
  if (!(thrown instanceof CommanderError)) output.note(`error: ${error.message}`);
  const problems = error instanceof InputError && error.problems.length > 0 ? error.problems : undefined;
  output.result(
    { error: { reason: error.reason, message: error.message, problems } },
    () => "",
    () => errorInMarkdown(error),
  );
  return error.exitCode;
}

/** A job that posts its output must not post nothing. */
function errorInMarkdown({ message }: CliError): string {
  return `### Drover failed\n\n${codeBlock(shortened(printable(message), MAX_COMMENT_LENGTH))}`;
}

function asCliError(thrown: unknown): CliError {
  if (thrown instanceof CliError) return thrown;
  if (!(thrown instanceof CommanderError)) return new CliError("Error", messageOf(thrown));
  return new InputError(thrown.code === "commander.help" ? "name a command" : thrown.message.replace(/^error: /, ""));
}
