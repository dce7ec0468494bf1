import { countOf } from "../../shared/model/wording.ts";
import { SECOND } from "../../shared/time/duration.ts";
import { deploymentProject } from "../backend/backend.ts";
import type { Context } from "../context/context.ts";
import { EXIT, type ExitCode } from "../errors/errors.ts";
import { cleanUp, type Made } from "./cleanup.ts";
import type { Projects } from "./diagnosis.ts";
import { DroverClient } from "./drover-client.ts";
import { Failure } from "./failure.ts";
import { type SmokeFlags, smokeInput } from "./input.ts";
import { watchInterrupts } from "./interrupts.ts";
import { chooseVmSettings, probeDeployment } from "./preflight.ts";
import { removalCommand } from "./removal-commands.ts";
import { announcement, renderReport, type SmokeReport } from "./report.ts";
import { Scenario } from "./scenario.ts";
import { newScratch, type VmSettings } from "./scratch.ts";
import { StepLog } from "./step-log.ts";
import { UserCompute } from "./user-compute.ts";
import { Waiter } from "./waiter.ts";

/** On Google Cloud the test's reads come out of the same quota as Drover's. */
const PAUSE_MS = { cloud: 3 * SECOND, sandbox: 100 };

/** `drover doctor --smoke`: takes a scratch group through the deployment, and removes it whatever happens. */
export async function smoke(context: Context, flags: SmokeFlags): Promise<ExitCode> {
  const { options, output } = context;
  const input = smokeInput(options, flags);
  const backend = await context.backend();
  const projects: Projects = { deployment: deploymentProject(options) ?? input.project, managed: input.project };
  const scratch = newScratch(input.project, input.zone);

  const { stopTest, stopCleanup } = watchInterrupts(context);
  const pauseMs = options.endpoint === undefined ? PAUSE_MS.cloud : PAUSE_MS.sandbox;
  const waiter = new Waiter(backend.now, pauseMs, stopTest);
  const cleanupWaiter = new Waiter(backend.now, pauseMs, stopCleanup);
  // A Compute call outlasts the first Ctrl-C, or cleanup could miss a disk that is still being made.
  const compute = new UserCompute(backend.transport, cleanupWaiter, input.project);
  const drover = new DroverClient(backend, waiter, projects);
  const log = new StepLog(output, waiter);
  const scenario = new Scenario(scratch, projects, {
    drover,
    compute,
    waiter,
    onProgress: (message) => log.progress(message),
  });
  let settings!: VmSettings;
  await log.runInOrder({
    preflight: async () => {
      await probeDeployment(drover, scratch, projects);
      settings = await chooseVmSettings(compute, scratch, input);
      output.note(announcement(scratch, settings));
      return `All four command functions answer, and Drover manages ${input.project}.`;
    },
    prepare: () => scenario.prepare(settings),
    create: () => scenario.create(),
    release: () => scenario.release(),
    undo: () => scenario.undo(),
    config: () => scenario.changeConfig(),
    sleep: () => scenario.sleep(),
    wake: () => scenario.wake(),
    repair: () => scenario.repair(),
    delete: () => scenario.delete(),
  });

  const made: Made = { firstApply: drover.firstApply, paths: [...compute.created] };
  const leftovers: SmokeReport["leftovers"] = [];
  await log.run("cleanup", async () => {
    const ports = { compute, waiter: cleanupWaiter, drover: new DroverClient(backend, cleanupWaiter, projects) };
    for (const leftover of await cleanUp(scratch, made, ports)) {
      const { resource, message } = leftover;
      leftovers.push({ resource, message, command: removalCommand(leftover, options, projects.deployment) });
    }
    if (leftovers.length === 0) return made.paths.length > 0 ? "Nothing is left." : "Nothing was made.";
    const fix = "Run these commands in order, each once the last has taken effect.";
    throw new Failure("NotRemoved", `${countOf(leftovers.length, "thing")} may be left.`, fix);
  });

  const healthy = log.results.every(({ status }) => status === "ok");
  output.result<SmokeReport>({ healthy, group: scratch.key, checks: log.results, leftovers }, renderReport);
  return healthy ? EXIT.ok : EXIT.failed;
}
