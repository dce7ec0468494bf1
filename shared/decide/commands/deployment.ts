import { endpointsIn, type PlacedEndpoint } from "../../manifest/endpoints.ts";
import { groupId } from "../../manifest/group-id.ts";
import { formatPath } from "../../manifest/problems.ts";
import { isAllowedHost } from "../../model/allowed-hosts.ts";
import type { Cause } from "../../model/cause.ts";
import { groupOf, type IntentCommand } from "../../model/commands.ts";
import { managesProject, type Settings } from "../../model/settings.ts";
import { callRefusal, NO_VPC_EGRESS } from "../../model/vm-access.ts";

/** What this deployment was not set up to do. */
export function deploymentRefusal(command: IntentCommand, settings: Settings): Cause | undefined {
  const { project } = groupId(groupOf(command));
  if (!managesProject(settings, project)) return projectNotManaged(project);
  if (command.type !== "group.apply") return undefined;
  const { spec } = command.manifest;
  return [
    ...endpointsIn(spec).map((endpoint) => endpointRefusal(endpoint, settings)),
    ...(spec.rollout?.checks ?? []).map(({ prometheus }) => hostRefusal("Prometheus", prometheus, settings)),
  ].find(Boolean);
}

function endpointRefusal({ webhook, http, path }: PlacedEndpoint, settings: Settings): Cause | undefined {
  const { vmAccess } = settings;
  if (http) {
    const refusal = vmAccess ? callRefusal(http, vmAccess) : NO_VPC_EGRESS;
    return refusal && { ...refusal, message: `${formatPath(["spec", ...path, "http"])}: ${refusal.message}` };
  }
  return hostRefusal("webhook", webhook, settings);
}

function hostRefusal(noun: string, url: string | undefined, { webhookHosts }: Settings): Cause | undefined {
  if (url === undefined || isAllowedHost(url, webhookHosts)) return undefined;
  const message = `${noun} host ${new URL(url).hostname} is not allowed; add it to webhook_hosts where Drover is deployed`;
  return { reason: "WebhookHostNotAllowed", message };
}

export function projectNotManaged(project: string): Cause {
  const message = `Drover was not deployed for project ${project}; add it to managed_projects`;
  return { reason: "ProjectNotManaged", message };
}
