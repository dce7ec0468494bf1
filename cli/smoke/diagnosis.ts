import granted from "../../infra/permissions.json" with { type: "json" };
import type { Cause } from "../../shared/model/cause.ts";
import type { ComputeError } from "../../shared/model/compute.ts";
import { Failure } from "./failure.ts";

/** Where Drover runs, and the project under test. */
export interface Projects {
  deployment: string;
  managed: string;
}

const MISSING_PERMISSION = /Required '([\w.]+)' permission for '(?:projects\/([^/']+))?/g;
const FORBIDDEN = /\((?:forbidden|PERMISSIONS?_\w+)\)/;
const IAM_DELAY = "A new grant can take several minutes to work.";

/** Compute's own words for what no permission would mend. */
const KNOWN_CAUSES: { pattern: RegExp; reason: string; fix: string }[] = [
  {
    pattern: /constraints\/[\w.]+/,
    reason: "OrgPolicy",
    fix: "An organization policy forbids it. Give an --image, --subnet or --location that the policy allows.",
  },
  {
    pattern: /RESOURCE_POOL_EXHAUSTED|not have enough resources/,
    reason: "NoCapacity",
    fix: "The zone has no VMs to spare. Give another --location, or try again later.",
  },
  {
    pattern: /QUOTA_EXCEEDED|Quota .*exceeded|rateLimitExceeded/,
    reason: "QuotaExceeded",
    fix: "Raise that quota, or give a --location in another region.",
  },
  {
    pattern: /accessNotConfigured|has not been used in project/,
    reason: "ApiDisabled",
    fix: "Enable compute.googleapis.com in the project that the message names, or give another --billing-project.",
  },
];

function knownCause(message: string): Failure | undefined {
  const known = KNOWN_CAUSES.find(({ pattern }) => pattern.test(message));
  return known && new Failure(known.reason, message, known.fix);
}

function missingPermissions(message: string): { permission: string; project?: string }[] {
  return [...message.matchAll(MISSING_PERMISSION)].map(([, permission = "", project]) => ({ permission, project }));
}

export function logsOf(functionName: string, { deployment }: Projects): string {
  return `\`gcloud logging read resource.labels.service_name=${functionName} --project ${deployment} --limit 20\``;
}

/** A call that was made with the user's own credentials. */
export function diagnoseOwnCall(doing: string, error: ComputeError, project: string): Failure {
  const message = `Could not ${doing}: ${error.message} (${error.reason})`;
  const known = knownCause(message);
  if (known) return known;
  if (error.status === 401)
    return new Failure("NoCredentials", message, "Run `gcloud auth application-default login`.");
  if (error.status !== 403) {
    const isRefusal = error.status >= 400 && error.status < 500;
    const fix = isRefusal ? "Check --project, --location, --subnet and --image." : "Check your network and try again.";
    return new Failure("CallFailed", message, fix);
  }
  const [missing] = missingPermissions(message);
  const lacks = `Your own account, not Drover's, lacks ${missing?.permission ?? "a permission"}`;
  const fix = `${lacks} in ${missing?.project ?? project}. The test needs roles/compute.instanceAdmin.v1 in ${project}.`;
  return new Failure("PermissionDenied", message, fix);
}

/** What Drover said when it refused a command, or could not carry one out. */
export function diagnoseDrover({ reason, message: said }: Cause, projects: Projects): Failure {
  const message = `Drover says: ${said}`;
  if (reason === "ProjectNotManaged") {
    const fix = `Add ${projects.managed} to the module's \`managed_projects\` and deploy again, or check --drover-project.`;
    return new Failure(reason, message, fix);
  }
  const known = knownCause(message);
  if (known) return known;
  if (missingPermissions(message).length > 0 || FORBIDDEN.test(message)) {
    return new Failure("PermissionDenied", message, `${permissionFix(reason, message, projects)} ${IAM_DELAY}`);
  }
  const logs = `gcloud logging read 'jsonPayload.group:"drover-smoke-"' --project ${projects.deployment} --freshness 2h`;
  return new Failure(reason, message, `Run \`drover doctor\`, and read \`${logs}\`.`);
}

function permissionFix(reason: string, message: string, { deployment, managed }: Projects): string {
  const missing = missingPermissions(message);
  const names = [...new Set(missing.map(({ permission }) => permission))];
  const project = missing[0]?.project ?? managed;
  const lacks = `lacks ${names.join(", ") || "a permission"} in ${project}`;
  // A group's VMs are made by Google's own account, whoever made the group.
  if (reason === "VmFailed") {
    return `The Google APIs service agent of ${managed} (NUMBER@cloudservices.gserviceaccount.com) ${lacks}. Grant it there.`;
  }
  const problem = `drover-functions@${deployment}.iam.gserviceaccount.com ${lacks}.`;
  if (project !== managed && !/^\d+$/.test(project))
    return `${problem} Deploying grants nothing there, so grant it yourself.`;
  const deploy = `\`npm run deploy -- ${deployment}\``;
  const unlisted = names.filter((name) => !Object.values(granted).flat().includes(name));
  if (unlisted.length > 0) return `${problem} Add ${unlisted.join(", ")} to infra/permissions.json, and run ${deploy}.`;
  return `${problem} Run ${deploy} to grant its role again.`;
}

export function auditEntryLost(repaired: boolean, projects: Projects): Failure {
  const { deployment, managed } = projects;
  const effect = repaired ? "Only the ten-minute scan found it" : "It is left for the ten-minute scan to find";
  const sink = `the drover-audit log sink (\`gcloud logging sinks list --project ${managed}\`)`;
  const triggers = `Drover's Eventarc triggers (\`gcloud eventarc triggers list --location global --project ${deployment}\`)`;
  return new Failure(
    "AuditEntriesLost",
    `The audit entry for an outside edit has not reached Drover. ${effect}.`,
    `Look at ${managed === deployment ? `${triggers} or, with audit_source = "sink", ` : ""}${sink}, and at ` +
      `${logsOf("drover-operations", projects)}. \`npm run deploy -- ${deployment}\` makes what is missing.`,
  );
}
