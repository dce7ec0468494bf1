import { randomUUID } from "node:crypto";
import type { Log } from "../shared/engine/ports.ts";
import { openClients } from "../shared/google/clients.ts";
import { vmCaller } from "../shared/google/http/call-vm.ts";
import { webhookPoster } from "../shared/google/http/post-webhook.ts";
import { httpTransport } from "../shared/google/http/transport.ts";
import { cloudTasksTimers } from "../shared/google/messaging/timers.ts";
import { googleMessenger } from "../shared/google/messenger.ts";
import { notifier, type Receiver } from "../shared/google/notifications/notifier.ts";
import { proberAdapter } from "../shared/google/probes/prober.ts";
import type { FunctionPorts } from "./handler.ts";
import { secretPath, type Variables, vmAccessOf } from "./settings.ts";

/** Joins the engine to Google Cloud. */
export async function googlePorts(variables: Variables, log: Log, now: () => number): Promise<FunctionPorts> {
  const { DROVER_PROJECT: project, DROVER_ENDPOINT: endpoint, DROVER_WEBHOOK_HOSTS: webhookHosts } = variables;
  const { transport, compute, store, publisher, idTokenFor } = await openClients({
    project,
    database: variables.DROVER_DATABASE,
    journalDays: variables.DROVER_JOURNAL_DAYS,
    endpoint,
  });
  const setTimer = cloudTasksTimers(transport, {
    project,
    queue: variables.DROVER_TASKS_QUEUE,
    serviceAccount: variables.DROVER_TASKS_SERVICE_ACCOUNT,
  });
  const receivers = variables.DROVER_NOTIFICATIONS.map(
    ({ format, secret, minSeverity }): Receiver => ({
      format,
      secret: secretPath(variables, secret),
      minSeverity: minSeverity ?? "info",
    }),
  );
  const vmAccess = vmAccessOf(variables);
  return {
    compute,
    store,
    messenger: googleMessenger(publisher, setTimer, receivers),
    prober: proberAdapter({
      transport,
      postWebhook: webhookPoster(idTokenFor),
      openPrometheus: httpTransport,
      webhookHosts,
      callVm: vmCaller(),
      vmAccess,
    }),
    notifier: notifier({ receivers, transport, post: webhookPoster(), store, setTimer, log, now }),
    log,
    settings: {
      projects: variables.DROVER_MANAGED_PROJECTS ?? (endpoint ? "any" : [project]),
      webhookHosts,
      vmAccess,
      callsPerMinute: variables.DROVER_CALLS_PER_MINUTE,
      teams: variables.DROVER_TEAMS,
    },
    now,
    newUuid: randomUUID,
  };
}
