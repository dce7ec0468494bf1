import { ApiError } from "../core/errors.ts";
import type { FaultOf } from "../core/faults.ts";
import { isObject } from "../core/json.ts";
import { projectNumber, regionOf, scopeAt } from "../core/links.ts";
import type { Answer, ComputeCall } from "../core/types.ts";
import type { World } from "../group/world.ts";
import { autoscalerRoutes } from "./autoscalers.ts";
import type { Call, Routes } from "./call.ts";
import { catalogRoutes } from "./catalog.ts";
import { configRoutes } from "./configs.ts";
import { imageRoutes } from "./images.ts";
import { instanceRoutes } from "./instances.ts";
import { managerRoutes } from "./managers.ts";
import { memberRoutes } from "./members.ts";
import { operationRoutes } from "./operations.ts";
import { resizeRequestRoutes } from "./resize-requests.ts";
import { storedRoutes } from "./stored.ts";
import { toWire, withoutUnknownEnums, withProjectIds, withStandardLinks } from "./wire.ts";

const routes: Routes = {
  ...managerRoutes,
  ...memberRoutes,
  ...configRoutes,
  ...resizeRequestRoutes,
  ...autoscalerRoutes,
  ...instanceRoutes,
  ...operationRoutes,
  ...storedRoutes,
  ...imageRoutes,
  ...catalogRoutes,
};

const PATH =
  /^\/compute\/(v1|beta)\/projects\/([^/]+)(?:\/(global|aggregated)|\/(zones|regions)\/([^/]+)(?=\/.))?(?:\/(\w+)(?:\/([^/]+)(?:\/(\w+)(?:\/([^/]+)(?:\/(\w+))?)?)?)?)?\/?$/;
const neverGlobal = ["instanceGroupManagers", "instanceGroups", "autoscalers", "instances", "disks", "targetPools"];

function unknownUrl(path: string): ApiError {
  return new ApiError(404, `The requested URL ${path} was not found on this server.`);
}

function parseCall(world: World, { method, path, query = {}, body, principal }: ComputeCall, truthful: boolean): Call {
  const match = PATH.exec(withProjectIds(world, path).replace("/images/family/", "/imageFamilies/"));
  if (!match) throw unknownUrl(path);
  const [, version = "", project = "", wide, kind, location = "global", collection = "project", name = "", verb = ""] =
    match;
  const [child = "", childVerb] = match.slice(9);
  const scope = scopeAt(project, location);
  if (kind && kind !== scope.kind) throw new ApiError(400, `Unknown ${kind.slice(0, -1)} '${location}'.`);
  const aggregated = wide === "aggregated";
  if (aggregated ? method !== "GET" || name : !kind && neverGlobal.includes(collection)) throw unknownUrl(path);
  world.projectsByNumber.set(projectNumber(project), project);

  const copy: unknown = JSON.parse(withProjectIds(world, JSON.stringify(body || {})));
  if (!isObject(copy)) throw new ApiError(400, "Invalid JSON payload received. Expected an object.", "parseError");
  return {
    world,
    method,
    path,
    version,
    ref: { ...scope, collection, name },
    aggregated,
    verb: [verb, child && "*", childVerb].filter(Boolean).join("/"),
    child,
    query: { ...query, filter: query.filter && withStandardLinks(world, query.filter) },
    body: withoutUnknownEnums(copy),
    principal: principal ?? "user@example.com",
    truthful,
  };
}

function chargeRateQuota({ world, ref }: Call): void {
  const region = regionOf(ref);
  const quota = world.faults.quota("rate-quota", ref.project, region);
  if (!quota) return;
  const minute = Math.floor(world.clock.now / 60_000);
  if (world.rateWindow.minute !== minute) world.rateWindow = { minute, calls: new Map() };
  const key = `${ref.project}/${region}`;
  const used = world.rateWindow.calls.get(key) ?? 0;
  if (used >= quota.perMinute) {
    const message = `Quota exceeded for limit 'Requests per minute per region' of service 'compute.googleapis.com'`;
    throw new ApiError(
      403,
      `${message} for consumer 'project_number:${projectNumber(ref.project)}'.`,
      "rateLimitExceeded",
    );
  }
  world.rateWindow.calls.set(key, used + 1);
}

function injected({ status, reason, message }: FaultOf<"api-error">): Answer {
  return new ApiError(status, message ?? `The sandbox was told to answer ${status}.`, reason).toAnswer();
}

function serve(world: World, request: ComputeCall, truthful: boolean): Answer {
  try {
    const call = parseCall(world, request, truthful);
    const { collection, name } = call.ref;
    const handler = routes[`${call.method} ${[collection, name && "*", call.verb].filter(Boolean).join("/")}`];
    if (!handler) throw unknownUrl(call.path);
    if (!truthful) chargeRateQuota(call);
    return { status: 200, body: toWire(call, handler(call)) };
  } catch (error) {
    if (error instanceof ApiError) return JSON.parse(JSON.stringify(error.toAnswer()));
    throw error;
  }
}

export function answerCall(world: World, request: ComputeCall): Answer {
  const fault = world.faults.takeFor("api-error", request);
  if (fault?.when === "before") return injected(fault);
  const answer = serve(world, request, false);
  return fault ? injected(fault) : answer;
}

export function peekAt(world: World, request: ComputeCall): Answer {
  const isRead = request.method === "GET" || /\/(wait|getHealth|list\w+)$/.test(request.path);
  if (!isRead) throw new Error(`peek is for reads, and ${request.method} ${request.path} is not one`);
  return serve(world, request, true);
}
