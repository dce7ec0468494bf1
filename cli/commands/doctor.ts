import { deploymentProject } from "../backend/backend.ts";
import type { Context } from "../context/context.ts";
import { Deployment } from "../doctor/deployment.ts";
import { completed, examineCloud, examineSandbox } from "../doctor/examine.ts";
import { type Finding, failedWith } from "../doctor/finding.ts";
import { CliError, EXIT, type ExitCode, InputError } from "../errors/errors.ts";
import type { SmokeFlags } from "../smoke/input.ts";
import type { Style, Tone } from "../terminal/style.ts";

const TONES: Record<Finding["status"], Tone> = { ok: "green", warning: "yellow", failed: "red", skipped: "dim" };

export async function doctor(context: Context, flags: SmokeFlags & { smoke?: boolean }): Promise<ExitCode> {
  if (flags.smoke) return (await import("../smoke/smoke.ts")).smoke(context, flags);
  if (flags.subnet !== undefined || flags.image !== undefined) {
    throw new InputError("--subnet and --image are for the smoke test. Add --smoke, or leave them out.");
  }
  const checks = await examine(context).catch(withoutAccess);
  const healthy = checks.every(({ status }) => status !== "failed");
  context.output.result({ healthy, checks }, (result, style) =>
    result.checks.map((check) => renderFinding(check, style)).join("\n"),
  );
  return healthy ? EXIT.ok : EXIT.failed;
}

async function examine({ options, backend }: Context): Promise<Finding[]> {
  const records = await backend();
  if (options.endpoint !== undefined) return examineSandbox(options.endpoint, records);

  const { openClients } = await import("../../shared/google/clients.ts");
  const clients = await openClients({ project: deploymentProject(options), billingProject: options.billingProject });
  try {
    return await examineCloud(new Deployment(clients.project, clients.transport), records, options);
  } finally {
    await clients.close();
  }
}

function withoutAccess(error: unknown): Finding[] {
  if (!(error instanceof CliError) || error instanceof InputError) throw error;
  return completed([{ name: "credentials", ...failedWith(error) }], "Nothing can be reached.");
}

function renderFinding(finding: Finding, style: Style): string {
  const { status, name, message } = finding;
  const line = `${style[TONES[status]](status.padEnd(9))}${name.padEnd(13)}${message}`;
  return "fix" in finding ? `${line}\n${" ".repeat(22)}${style.bold("Fix:")} ${finding.fix}` : line;
}
