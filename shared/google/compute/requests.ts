import { type GroupId, isZone } from "../../manifest/group-id.ts";
import { type ComputeCall, takesRequestId } from "../../model/compute.ts";
import { encodePath } from "../http/api-call.ts";
import type { ApiRequest } from "../http/transport.ts";

/** `path` holds plain names, from `projects` on. */
export type ComputeRequest = Pick<ApiRequest, "method" | "query" | "body"> & { path: string[] };

export function toApiRequest({ path, ...request }: ComputeRequest): ApiRequest {
  return { service: "compute", path: `/compute/v1/${encodePath(...path)}`, ...request };
}

export function inLocation({ project, location }: Omit<GroupId, "name">, ...rest: string[]): string[] {
  const scope = location === "global" ? [location] : [isZone(location) ? "zones" : "regions", location];
  return ["projects", project, ...scope, ...rest];
}

export function onManager(group: GroupId, ...rest: string[]): string[] {
  return inLocation(group, "instanceGroupManagers", group.name, ...rest);
}

export function mutationRequest(group: GroupId, call: ComputeCall, requestId: string): ComputeRequest {
  const request = requestFor(group, call);
  return takesRequestId(call.method) ? { ...request, query: { ...request.query, requestId } } : request;
}

function requestFor(group: GroupId, call: ComputeCall): ComputeRequest {
  const post = (body?: unknown): ComputeRequest => ({ method: "POST", path: onManager(group, call.method), body });
  const autoscalers = inLocation(group, "autoscalers");
  switch (call.method) {
    case "insert":
      return {
        method: "POST",
        path: inLocation(group, "instanceGroupManagers"),
        body: { ...call.body, name: group.name },
      };
    case "patch":
      return { method: "PATCH", path: onManager(group), body: call.body };
    case "delete":
      return { method: "DELETE", path: onManager(group) };
    case "resize":
      return { ...post(), query: { size: String(call.size) } };
    case "setNamedPorts":
      return {
        method: "POST",
        path: inLocation(group, "instanceGroups", group.name, "setNamedPorts"),
        body: { namedPorts: call.namedPorts },
      };
    case "createInstances":
      return post({ instances: call.configs });
    case "updatePerInstanceConfigs":
      return post({ perInstanceConfigs: call.configs });
    case "deletePerInstanceConfigs":
      return post({ names: call.names });
    case "applyUpdatesToInstances": {
      const { instances, minimalAction, mostDisruptiveAllowedAction } = call;
      return post({ instances, minimalAction, mostDisruptiveAllowedAction });
    }
    case "deleteInstances":
      return post({ instances: call.instances, skipInstancesOnValidationError: true });
    case "stopInstances":
    case "suspendInstances":
    case "startInstances":
    case "resumeInstances":
      return post({ instances: call.instances });
    case "insertAutoscaler":
      return { method: "POST", path: autoscalers, body: { ...call.body, name: call.name } };
    case "patchAutoscaler":
      return {
        method: "PATCH",
        path: autoscalers,
        query: { autoscaler: call.name },
        body: { ...call.body, name: call.name },
      };
    case "deleteAutoscaler":
      return { method: "DELETE", path: [...autoscalers, call.name] };
    case "insertTemplate":
      return { method: "POST", path: call.template.split("/").slice(0, -1), body: call.body };
    case "deleteTemplate":
      return { method: "DELETE", path: call.template.split("/") };
  }
}
