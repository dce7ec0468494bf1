import { HANDLERS } from "../../functions/handlers.ts";
import needed from "../../infra/permissions.json" with { type: "json" };
import { encodePath } from "../../shared/google/http/api-call.ts";
import { nameOf } from "../../shared/manifest/links.ts";
import { listOf } from "../../shared/model/wording.ts";
import { MAX_LISTED } from "../terminal/words.ts";
import type { Deployment } from "./deployment.ts";
import { failed, ok, skipped, type Verdict, warning } from "./finding.ts";
import firstReleasePermissions from "./first-release-permissions.json" with { type: "json" };

const NAMES = Object.keys(HANDLERS).map((name) => `drover-${name}`);

/** Deployed only with teams. */
export const TEAMS_FUNCTION = "drover-teams";

export interface CloudFunction {
  name: string;
  state?: string;
  serviceConfig?: { uri?: string; serviceAccountEmail?: string; environmentVariables?: Record<string, string> };
}

export interface Policy {
  bindings?: { role: string; members?: string[]; condition?: unknown }[];
}

/** Drover's functions, in whichever region they are. */
export async function listFunctions(deployment: Deployment): Promise<CloudFunction[]> {
  const found: CloudFunction[] = [];
  let pageToken: string | undefined;
  do {
    const page = await deployment.read<{ functions?: CloudFunction[]; nextPageToken?: string }>({
      service: "cloudfunctions",
      path: `/v2/${deployment.pathTo("locations", "-", "functions")}`,
      query: pageToken ? { pageToken } : {},
    });
    found.push(...(page?.functions ?? []).filter(({ name }) => [...NAMES, TEAMS_FUNCTION].includes(nameOf(name))));
    pageToken = page?.nextPageToken;
  } while (pageToken);
  return found;
}

export function checkFunctions(deployment: Deployment, functions: CloudFunction[]): Verdict {
  const problems = NAMES.flatMap((name) => {
    const state = functions.find((found) => nameOf(found.name) === name)?.state ?? "missing";
    return state === "ACTIVE" ? [] : [`${name} is ${state.toLowerCase()}`];
  });
  if (problems.length > 0) return failed(`${problems.join(", ")}.`, deployment.redeploy);
  return ok(`All ${NAMES.length} are active.`);
}

/** Whether the functions' own account may do its work in each managed project, `project` among them. */
export async function checkRoles(deployment: Deployment, [first]: CloudFunction[], project?: string): Promise<Verdict> {
  if (!first?.serviceConfig) return skipped("There is no function to check.");
  const { serviceAccountEmail: account = "", environmentVariables } = first.serviceConfig;
  const managed = (environmentVariables?.DROVER_MANAGED_PROJECTS || deployment.project).split(",");
  if (project !== undefined && project !== deployment.project && !managed.includes(project)) {
    const fix = "Add it to the module's `managed_projects` and deploy again.";
    return failed(`Drover manages ${listOf(managed, MAX_LISTED)}, but not ${project}.`, fix);
  }

  const held = await Promise.all(managed.map((id) => permissionsOf(deployment, account, id)));
  const gapsIn = (permissions: string[]): string =>
    managed
      .flatMap((id, index) => {
        const lacking = permissions.filter((permission) => !held[index]?.has(permission));
        return lacking.length > 0 ? [`in ${id}, ${listOf(lacking, 3)}`] : [];
      })
      .join("; ");

  // People upgrade the command first, so a deployment fails only for what its own release granted.
  const isFirstRelease = environmentVariables?.DROVER_JOURNAL_DAYS === undefined;
  const all = Object.values(needed).flat();
  const lost = gapsIn(isFirstRelease ? firstReleasePermissions : all);
  if (lost) return failed(`${account} lacks, ${lost}.`, `${deployment.deployAgain} to grant its role again.`);
  const addedSince = gapsIn(all);
  if (addedSince) {
    const message = `${account} holds the role of an earlier release, which lacks, ${addedSince}.`;
    return warning(message, `${deployment.deployAgain} to upgrade.`);
  }
  return ok(`${account} holds its role in ${listOf(managed, MAX_LISTED)}.`);
}

/** From the project's own policy. The module grants nothing through folders, groups or conditions. */
export async function permissionsOf(deployment: Deployment, account: string, project: string): Promise<Set<string>> {
  const policy = await deployment.read<Policy>({
    service: "cloudresourcemanager",
    path: `/v1/${encodePath("projects", project)}:getIamPolicy`,
    body: { options: { requestedPolicyVersion: 3 } },
  });
  const granted = (policy?.bindings ?? []).filter(
    ({ members, condition }) => !condition && members?.includes(`serviceAccount:${account}`),
  );
  const roles = await Promise.all(
    granted.map(({ role }) =>
      deployment.read<{ includedPermissions?: string[]; deleted?: boolean; stage?: string }>({
        service: "iam",
        path: `/v1/${encodePath(...role.split("/"))}`,
      }),
    ),
  );
  const inForce = roles.filter((role) => !role?.deleted && role?.stage !== "DISABLED");
  return new Set(inForce.flatMap((role) => role?.includedPermissions ?? []));
}
