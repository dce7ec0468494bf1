import { groupId } from "../../manifest/group-id.ts";
import type { Spec } from "../../manifest/types.ts";
import { isAllowedHost } from "../../model/allowed-hosts.ts";
import type { Cause } from "../../model/cause.ts";
import { groupOf, type IntentCommand } from "../../model/commands.ts";
import { managesProject, type Settings } from "../../model/settings.ts";

/** What this deployment was not set up to do. */
export function deploymentRefusal(command: IntentCommand, settings: Settings): Cause | undefined {
  const { project } = groupId(groupOf(command));
  if (!managesProject(settings, project)) return projectNotManaged(project);
  const webhooks = command.type === "group.apply" ? webhooksIn(command.manifest.spec) : [];
  const barred = webhooks.find((url) => !isAllowedHost(url, settings.webhookHosts));
  if (!barred) return undefined;
  const message = `webhook host ${new URL(barred).hostname} is not allowed; add it to webhook_hosts where Drover is deployed`;
  return { reason: "WebhookHostNotAllowed", message };
}

export function projectNotManaged(project: string): Cause {
  const message = `Drover was not deployed for project ${project}; add it to managed_projects`;
  return { reason: "ProjectNotManaged", message };
}

function webhooksIn({ rollout, disruption }: Spec): string[] {
  return [...(rollout?.checks ?? []), disruption?.before, disruption?.after].flatMap((one) => one?.webhook ?? []);
}
