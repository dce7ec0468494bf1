import type { Backend } from "../backend/backend.ts";
import { type Deployment, runCheck } from "./deployment.ts";
import { type Finding, ok, skipped } from "./finding.ts";
import { checkFunctions, checkRoles, listFunctions } from "./functions.ts";
import { checkRecords } from "./records.ts";
import { checkTeams } from "./teams.ts";
import { checkQueue } from "./timers.ts";
import { checkPublishing, checkTopics } from "./topics.ts";

type Records = Pick<Backend, "store" | "now">;

const CHECKS = [
  "credentials",
  "topics",
  "functions",
  "database",
  "tick",
  "wakeups",
  "publishing",
  "permissions",
  "timers",
  "teams",
];

/** Every check in its usual order, with those that were not made marked as skipped. */
export function completed(findings: Finding[], whyNot: string): Finding[] {
  return CHECKS.map((name) => findings.find((finding) => finding.name === name) ?? { name, ...skipped(whyNot) });
}

/** It only reads. `project` is one that the user expects Drover to manage. */
export async function examineCloud(
  deployment: Deployment,
  records: Records,
  { project: groupProject, team }: { project?: string; team?: string } = {},
): Promise<Finding[]> {
  const { project, redeploy } = deployment;
  const logsOf = (name: string): string =>
    `\`gcloud logging read resource.labels.service_name=drover-${name} --project ${project} --limit 20\``;
  const listed = listFunctions(deployment);

  const [topics, functions, publishing, permissions, queue, teams, fromRecords] = await Promise.all([
    runCheck("roles/pubsub.viewer", () => checkTopics(deployment)),
    runCheck("roles/cloudfunctions.viewer", async () => checkFunctions(deployment, await listed)),
    runCheck("roles/pubsub.viewer", () => checkPublishing(deployment, team)),
    runCheck("roles/iam.securityReviewer and roles/cloudfunctions.viewer", async () =>
      checkRoles(deployment, await listed, groupProject),
    ),
    runCheck("roles/cloudtasks.viewer, roles/iam.securityReviewer and roles/cloudfunctions.viewer", async () =>
      checkQueue(deployment, await listed),
    ),
    runCheck("roles/iam.securityReviewer, roles/pubsub.viewer and roles/cloudfunctions.viewer", async () =>
      checkTeams(deployment, await listed),
    ),
    checkRecords(records, {
      database: `If it is missing: ${redeploy} If you may not read it, add yourself to the module's \`viewers\`.`,
      tick: `See that the Cloud Scheduler job drover-tick is not paused, then read ${logsOf("schedules")}.`,
      wakeups: `Read ${logsOf("wakeups")}, and look for dead letters.`,
      timers: `Read \`gcloud logging read jsonPayload.reason=TimerNotSet --project ${project} --limit 20\`. If it finds nothing, they are set but come late: see the queue's rate limits.`,
    }),
  ]);
  // A cause says more than its symptom.
  const symptom = fromRecords.find(({ name, status }) => name === "timers" && status === "failed");
  const timers = queue.status === "failed" ? queue : (symptom ?? queue);
  return [
    { name: "credentials", ...ok(`Signed in, and looking at ${project}.`) },
    { name: "topics", ...topics },
    { name: "functions", ...functions },
    ...fromRecords.filter(({ name }) => name !== "timers"),
    { name: "publishing", ...publishing },
    { name: "permissions", ...permissions },
    { name: "timers", ...timers },
    { name: "teams", ...teams },
  ];
}

export async function examineSandbox(endpoint: string, records: Records): Promise<Finding[]> {
  const clearFaults = `Clear its faults with \`curl -X DELETE ${new URL("/sandbox/faults", endpoint)}\`, and let its clock run.`;
  const findings = await checkRecords(records, {
    database: "Start `drover sandbox` again.",
    tick: clearFaults,
    wakeups: clearFaults,
    timers: clearFaults,
  });
  const credentials = { name: "credentials", ...ok(`The sandbox at ${endpoint} answers, and needs none.`) };
  return completed([credentials, ...findings], "Not checked in a sandbox.");
}
