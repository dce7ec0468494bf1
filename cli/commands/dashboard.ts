import { DEFAULT_DATABASE } from "../../shared/google/firestore/layout.ts";
import { SECOND } from "../../shared/time/duration.ts";
import { deploymentProject } from "../backend/backend.ts";
import type { Context, GlobalOptions } from "../context/context.ts";
import { Reader } from "../dashboard/reader.ts";
import { startDashboard } from "../dashboard/server.ts";
import { EXIT, type ExitCode } from "../errors/errors.ts";

/** Once built, this file is in dist/cli/ and the page in dist/dashboard/. */
const PAGE_FOLDER = new URL("../dashboard/", import.meta.url);

export async function dashboard(context: Context, { port }: { port: number }): Promise<ExitCode> {
  const { options, output, io } = context;
  const backend = await context.backend();
  // A deployment that cannot be read is better reported here than in the browser.
  await backend.store.getHeartbeat();

  const isSandbox = options.endpoint !== undefined;
  const reader = new Reader(backend, {
    source: isSandbox ? "Sandbox" : (deploymentProject(options) ?? "Google Cloud"),
    flags: isSandbox ? "" : flagsFor(options),
    pattern: { project: options.project, location: options.location },
    refreshMs: isSandbox ? SECOND : 5 * SECOND,
  });
  const server = await startDashboard(reader, port, PAGE_FOLDER);
  const interrupted = io.interrupted();
  output.result({ url: server.url }, ({ url }) => url);
  output.note("The dashboard is read-only. Press Ctrl-C to stop it.", "dim");
  await interrupted;
  await server.close();
  return EXIT.ok;
}

/** Without these, a command would look for Drover in its group's own project. */
function flagsFor(options: GlobalOptions): string {
  const project = options.droverProject && ` --drover-project ${options.droverProject}`;
  return `${project ?? ""}${options.database === DEFAULT_DATABASE ? "" : ` --database ${options.database}`}`;
}
