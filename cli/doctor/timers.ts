import { STAND_INS_KEPT_MS } from "../../shared/engine/loop/stand-ins.ts";
import type { Heartbeat } from "../../shared/engine/ports.ts";
import { encodePath } from "../../shared/google/http/api-call.ts";
import type { ApiRequest } from "../../shared/google/http/transport.ts";
import { TOPICS } from "../../shared/model/commands.ts";
import { formatDuration } from "../../shared/time/duration.ts";
import type { Deployment } from "./deployment.ts";
import { failed, ok, skipped, type Verdict } from "./finding.ts";
import { type CloudFunction, type Policy, permissionsOf } from "./functions.ts";

/** One timer may be late, or be lost in a crash, without anything being broken. */
const MAX_STAND_INS = 2;
const UNSET = "Timers cannot be set";
const UNDELIVERED = "Timers are not delivered";

interface Task {
  dispatchCount?: number;
  lastAttempt?: { responseStatus?: { code?: number; message?: string } };
}

interface Grant {
  account: string;
  role: string;
  permission: string;
  on: string;
  policy: Omit<ApiRequest, "method">;
  otherwise: string;
}

/** The symptom, whatever its cause. It shows only while groups are at work. */
export function checkStandIns(heartbeat: Heartbeat | undefined, now: number, fix: string): Verdict {
  const recent = (heartbeat?.standIns ?? []).filter((at) => now - at < STAND_INS_KEPT_MS).length;
  if (recent <= MAX_STAND_INS) return ok("The tick is not standing in for them.");
  const evidence = `${recent} ticks in the last ${formatDuration(STAND_INS_KEPT_MS)} found a group waiting for one`;
  return failed(`Timers do not arrive: ${evidence}, so each step of its work takes a minute.`, fix);
}

/** Follows a timer's way, from the function that sets it to the topic, and names the first thing that would stop it. */
export async function checkQueue(deployment: Deployment, [first]: CloudFunction[]): Promise<Verdict> {
  const { serviceAccountEmail: setter, environmentVariables = {} } = first?.serviceConfig ?? {};
  const { DROVER_TASKS_QUEUE: queue, DROVER_TASKS_SERVICE_ACCOUNT: sender } = environmentVariables;
  if (!setter || !queue || !sender) return skipped("There is no function to check.");
  const path = `/v2/${encodePath(...queue.split("/"))}`;
  const senderPath = `/v1/${deployment.pathTo("serviceAccounts", sender)}`;
  const { deployAgain } = deployment;

  const found = await deployment.read<{ state?: string }>({ service: "cloudtasks", path });
  if (!found) {
    return failed(`${UNSET}: ${queue} is missing.`, `${deployAgain}. A deleted queue's name stays taken for days.`);
  }
  if (found.state === "PAUSED" || found.state === "DISABLED") {
    const fix = `Run \`gcloud tasks queues resume ${queue}\`.`;
    return failed(`${UNDELIVERED}: ${queue} is ${found.state.toLowerCase()}.`, fix);
  }

  const account = await deployment.read<{ disabled?: boolean }>({ service: "iam", path: senderPath });
  if (!account) return failed(`${UNSET}: ${sender} is missing.`, `${deployAgain}.`);
  if (account.disabled) {
    return failed(`${UNDELIVERED}: ${sender} is disabled.`, `Run \`gcloud iam service-accounts enable ${sender}\`.`);
  }

  const grants: Grant[] = [
    {
      account: setter,
      role: "roles/cloudtasks.enqueuer",
      permission: "cloudtasks.tasks.create",
      on: queue,
      policy: { service: "cloudtasks", path: `${path}:getIamPolicy`, body: {} },
      otherwise: UNSET,
    },
    {
      account: setter,
      role: "roles/iam.serviceAccountUser",
      permission: "iam.serviceAccounts.actAs",
      on: sender,
      policy: { service: "iam", path: `${senderPath}:getIamPolicy`, body: {} },
      otherwise: UNSET,
    },
    {
      account: sender,
      role: "roles/pubsub.publisher",
      permission: "pubsub.topics.publish",
      on: TOPICS.wakeups,
      policy: { service: "pubsub", path: `/v1/${deployment.pathTo("topics", TOPICS.wakeups)}:getIamPolicy` },
      otherwise: UNDELIVERED,
    },
  ];
  for (const grant of grants) {
    if (await isGranted(deployment, grant)) continue;
    const lack = `${grant.account} lacks ${grant.role} on ${grant.on}`;
    return failed(`${grant.otherwise}: ${lack}.`, `${deployAgain} to grant it again.`);
  }
  return checkAttempts(deployment, path);
}

async function isGranted(deployment: Deployment, { account, role, permission, policy }: Grant): Promise<boolean> {
  const { bindings = [] } = (await deployment.read<Policy>(policy)) ?? {};
  if (bindings.some((bound) => bound.role === role && bound.members?.includes(`serviceAccount:${account}`)))
    return true;
  return (await permissionsOf(deployment, account, deployment.project)).has(permission);
}

async function checkAttempts(deployment: Deployment, queuePath: string): Promise<Verdict> {
  const page = await deployment.read<{ tasks?: Task[] }>({ service: "cloudtasks", path: `${queuePath}/tasks` });
  const failing = page?.tasks?.find(
    ({ dispatchCount = 0, lastAttempt }) => dispatchCount > 1 && lastAttempt?.responseStatus?.code,
  );
  if (!failing) return ok("Their queue is running, and the roles to set and deliver them are in place.");
  const { code, message = `code ${code}` } = failing.lastAttempt?.responseStatus ?? {};
  return failed(
    `${UNDELIVERED}: one has been tried ${failing.dispatchCount} times, and last got "${message}".`,
    "See that Cloud Tasks' service agent holds roles/cloudtasks.serviceAgent, and that no VPC Service Controls perimeter keeps it from Pub/Sub.",
  );
}
