import { type SandboxOptions, startSandbox } from "../../sandbox/server/start.ts";
import type { Context } from "../context/context.ts";
import { EXIT, type ExitCode } from "../errors/errors.ts";
import { explainingPort } from "../errors/port-error.ts";
import { readHookSecrets } from "../input/hook-secrets.ts";
import { readTeams } from "../input/teams.ts";

export async function sandbox(
  context: Context,
  options: Omit<SandboxOptions, "teams" | "hookSecrets"> & { teams?: string; hookSecrets?: string },
): Promise<ExitCode> {
  const { io, output } = context;
  // Asked for first, so that a signal during a slow start still ends the emulators.
  const interrupted = io.interrupted();
  const teams = options.teams === undefined ? undefined : await readTeams(context, options.teams);
  const hookSecrets =
    options.hookSecrets === undefined ? undefined : await readHookSecrets(context, options.hookSecrets);
  const onLog: SandboxOptions["onLog"] = ({ time, level, group, message }) => {
    if (level === "info") return;
    output.note([new Date(time).toISOString(), level, group, message].filter(Boolean).join(" "));
  };
  const { endpoint, close } = await startSandbox({ ...options, teams, hookSecrets, onLog }).catch(
    explainingPort(options.port),
  );
  output.result({ endpoint }, () => `DROVER_ENDPOINT=${endpoint}`);
  output.note("Export that line in another terminal, and drover will talk to this sandbox. Ctrl-C ends it.", "dim");
  await interrupted;
  await close();
  return EXIT.ok;
}
