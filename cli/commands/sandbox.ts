import { startSandbox } from "../../sandbox/server/start.ts";
import type { Context } from "../context.ts";
import { CliError, EXIT, type ExitCode } from "../errors.ts";

export async function sandbox({ io, output }: Context, options: Parameters<typeof startSandbox>[0]): Promise<ExitCode> {
  // Asked for first, so that a signal during a slow start still ends the emulators.
  const interrupted = io.interrupted();
  const { endpoint, close } = await startSandbox(options).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "EADDRINUSE") throw error;
    throw new CliError("PortInUse", `port ${options?.port} is in use. Choose another with --port, or 0 for any.`);
  });
  output.result({ endpoint }, () => `DROVER_ENDPOINT=${endpoint}`);
  output.note("Export that line in another terminal, and drover will talk to this sandbox. Ctrl-C ends it.", "dim");
  await interrupted;
  await close();
  return EXIT.ok;
}
