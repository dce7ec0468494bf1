import type { Clock } from "./clock.ts";
import type { ApiError } from "./errors.ts";
import { numberedPath, pathOf, type Ref } from "./links.ts";
import { collections } from "./resource-defaults.ts";
import type { Json, SimulatorOptions } from "./types.ts";

/** Where entries are written. */
interface AuditLog {
  readonly clock: Clock;
  readonly onAuditEntry: SimulatorOptions["onAuditEntry"];
  auditEntriesWritten: number;
}

/** Who did what to which resource. */
export interface AuditSubject {
  target: Ref;
  targetId: string;
  verb: string;
  version: string;
  principal: string;
  /** Set when a group acts on its own. Such entries name the project by number. */
  byGroup?: boolean;
}

export interface AuditDetail {
  operation?: { id: string; first?: true; last?: true };
  request?: Json;
  response?: Json;
  error?: ApiError;
}

const grpcCodes: Record<number, number> = { 400: 3, 403: 7, 404: 5, 409: 6, 412: 9, 429: 8, 503: 14 };
const GRPC_RESOURCE_EXHAUSTED = 8;
const GRPC_INTERNAL = 13;

function serviceOf({ kind, collection }: Ref): string {
  const hasRegionalTwin = kind === "regions" && collection !== "addresses" && collection !== "targetPools";
  return hasRegionalTwin ? `region${collection.charAt(0).toUpperCase()}${collection.slice(1)}` : collection;
}

function monitoredResource(target: Ref, id: string): Json {
  const kind = collections[target.collection]?.kind ?? target.collection.slice(0, -1);
  const type = kind.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  const labels = {
    project_id: target.project,
    [type === "instance" || type === "disk" ? "zone" : "location"]: target.location,
    [`${type}_id`]: id,
    ...(type.startsWith("instance_group") && { [`${type}_name`]: target.name }),
  };
  return { type: `gce_${type}`, labels };
}

function statusOf(error: ApiError): Json {
  const exhausted = /QUOTA|EXHAUSTED|RATE_LIMIT/.test(error.code);
  const code = exhausted ? GRPC_RESOURCE_EXHAUSTED : (grpcCodes[error.status] ?? GRPC_INTERNAL);
  return { code, message: error.message };
}

export function auditActivity(log: AuditLog, subject: AuditSubject, detail: AuditDetail): void {
  if (!log.onAuditEntry) return;
  const { target, verb, byGroup } = subject;
  const method = `compute.${serviceOf(target)}.${verb}`;
  emit(log, target.project, "activity", {
    payload: {
      status: detail.error && statusOf(detail.error),
      authenticationInfo: { principalEmail: subject.principal },
      requestMetadata: byGroup
        ? { callerSuppliedUserAgent: "GCE Managed Instance Group" }
        : { callerIp: "192.0.2.1", callerSuppliedUserAgent: "sandbox" },
      methodName: `${subject.version}.${method}`,
      resourceName: byGroup ? numberedPath(target) : pathOf(target),
      request: { ...detail.request, "@type": `type.googleapis.com/${method}` },
      response: detail.response && { ...detail.response, "@type": "type.googleapis.com/operation", progress: "0" },
    },
    resource: monitoredResource(target, subject.targetId),
    severity: detail.error ? "ERROR" : "NOTICE",
    operation: detail.operation && { ...detail.operation, producer: "compute.googleapis.com" },
  });
}

/** Something Google did on its own, such as a repair or an autoscaler's decision. */
export function auditSystemEvent(log: AuditLog, target: Ref, targetId: string, payload: Json): void {
  if (!log.onAuditEntry) return;
  const resource = monitoredResource(target, targetId);
  emit(log, target.project, "system_event", {
    payload: { authenticationInfo: { principalEmail: "system@google.com" }, resourceName: pathOf(target), ...payload },
    resource: target.collection === "autoscalers" ? { ...resource, type: "autoscaler" } : resource,
    severity: "INFO",
  });
}

function emit(log: AuditLog, project: string, logId: string, { payload, ...fields }: Json & { payload: Json }): void {
  const time = new Date(log.clock.now).toISOString();
  const entry = {
    protoPayload: {
      "@type": "type.googleapis.com/google.cloud.audit.AuditLog",
      serviceName: "compute.googleapis.com",
      ...payload,
    },
    insertId: `-${(++log.auditEntriesWritten).toString(36).padStart(11, "0")}`,
    ...fields,
    timestamp: time,
    logName: `projects/${project}/logs/cloudaudit.googleapis.com%2F${logId}`,
    receiveTimestamp: time,
  };
  log.onAuditEntry?.(JSON.parse(JSON.stringify(entry)));
}
