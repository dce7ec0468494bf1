import * as z from "zod";
import type { GroupId } from "../../manifest/group-id.ts";
import type { AuditHint } from "../../model/audit-hint.ts";

/** A field of the wrong type counts as absent: the entry may still say where to look. */
function lenient<Schema extends z.ZodType>(schema: Schema): z.ZodCatch<z.ZodOptional<Schema>> {
  return schema.optional().catch(undefined);
}

const text = lenient(z.string().min(1).max(1000));

const logEntry = z.object({
  timestamp: lenient(z.string().transform(Date.parse).pipe(z.number())),
  operation: lenient(z.object({ id: text, first: lenient(z.boolean()), last: lenient(z.boolean()) })),
  resource: lenient(
    z.object({ labels: z.object({ project_id: text, location: text, instance_group_manager_name: text }) }),
  ),
  jsonPayload: lenient(z.object({ instanceHealthStateChange: z.object({}) })),
  protoPayload: lenient(
    z.object({
      methodName: z.string().max(200),
      resourceName: z.string().max(1000),
      authenticationInfo: lenient(z.object({ principalEmail: text })),
      request: lenient(z.object({ requestId: text })),
      response: lenient(z.object({ clientOperationId: text })),
    }),
  ),
});

type LogEntry = z.infer<typeof logEntry>;

/** Google's own actions have no API version in front. */
const METHOD = /^(?:\w+\.)?compute\.(?:region)?(instanceGroupManagers|autoscalers|instanceGroups)\.(\w+)$/i;
const READ = /^(get|list|aggregatedList|testIamPermissions)/;
const RESOURCE = /^projects\/([^/]+)\/(?:zones|regions)\/([^/]+)\/(\w+)\/([^/]+)$/;
const NAME = /^[a-z][-a-z0-9]{0,62}$/;
const PROJECT_ID = /^[a-z][-a-z0-9.:]{0,99}$/;

/** Where a Cloud Logging entry says to look. Undefined for reads, and for all that is not about a group. */
export function readAuditEntry(value: unknown, now: number): AuditHint | undefined {
  const entry = logEntry.safeParse(value).data;
  const hint = entry && (changeHint(entry, now) ?? healthHint(entry, now));
  return hint && isWellFormed(hint) ? hint : undefined;
}

function changeHint({ protoPayload, operation, resource, timestamp }: LogEntry, now: number): AuditHint | undefined {
  if (!protoPayload) return undefined;
  const [, api, verb = ""] = METHOD.exec(protoPayload.methodName) ?? [];
  const [, project = "", location = "", collection, name = ""] = RESOURCE.exec(protoPayload.resourceName) ?? [];
  if (!api || !collection || READ.test(verb)) return undefined;
  // A manager's instance group has the same name, and holds its named ports.
  if (/^instanceGroups$/i.test(api) && verb !== "setNamedPorts") return undefined;
  return {
    project: /^\d+$/.test(project) ? (resource?.labels.project_id ?? "") : project,
    location,
    name,
    resource: /^autoscalers$/i.test(api) ? "autoscaler" : "manager",
    method: protoPayload.methodName,
    at: timestamp ?? now,
    by: protoPayload.authenticationInfo?.principalEmail,
    operation: operation?.id,
    requestId: protoPayload.response?.clientOperationId ?? protoPayload.request?.requestId,
    finished: !operation?.first || operation.last === true,
    ...(protoPayload.methodName.startsWith("compute.") && { automatic: true }),
  };
}

function healthHint({ jsonPayload, resource, timestamp }: LogEntry, now: number): AuditHint | undefined {
  if (!jsonPayload || !resource) return undefined;
  const { project_id: project = "", location = "", instance_group_manager_name: name = "" } = resource.labels;
  const method = "instanceHealthStateChange";
  return {
    project,
    location,
    name,
    resource: "manager",
    method,
    at: timestamp ?? now,
    finished: true,
    automatic: true,
  };
}

function isWellFormed({ project, location, name }: GroupId): boolean {
  return PROJECT_ID.test(project) && NAME.test(location) && NAME.test(name);
}
