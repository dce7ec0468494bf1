// Google's REST APIs, for the real provider: they store what they are sent, and finish operations at once.
import { randomUUID } from "node:crypto";
import { Refusal } from "./google-cloud.ts";
import { ROLE_UNDELETE_MS, RULES } from "./resource-rules.ts";
import { answerStorage } from "./storage-api.ts";

/** Each service's endpoint setting in the provider, its version, and the role that its calls need. */
export const SERVICES = {
  cloudbilling: ["cloud_billing", "v1/", "resourcemanager.projectIamAdmin"],
  cloudfunctions: ["cloudfunctions2", "v2/", "cloudfunctions.admin"],
  cloudresourcemanager: ["resource_manager", "v1/", "resourcemanager.projectIamAdmin"],
  cloudscheduler: ["cloud_scheduler", "v1/", "cloudscheduler.admin"],
  cloudtasks: ["cloud_tasks", "v2/", "cloudtasks.admin"],
  eventarc: ["eventarc", "v1/", "eventarc.admin"],
  firestore: ["firestore", "v1/", "datastore.owner"],
  iam: ["iam", "v1/", "iam.serviceAccountAdmin"],
  logging: ["logging", "v2/", "logging.configWriter"],
  monitoring: ["monitoring", "", "monitoring.editor"],
  pubsub: ["pubsub", "v1/", "pubsub.admin"],
  run: ["cloud_run", "v1/", "run.admin"],
  secretmanager: ["secret_manager", "v1/", "secretmanager.admin"],
  serviceusage: ["service_usage", "v1/", "serviceusage.serviceUsageAdmin"],
  storage: ["storage", "v1/", "storage.admin"],
};

const WITH_OPERATIONS = ["cloudfunctions", "eventarc", "firestore"];
const finished = (response) => ({ name: "operations/1", done: true, response, metadata: { index: response.name } });

/** Every caller is the deployer. */
export function answerRest(cloud, { method, url, headers, bytes }) {
  const [first, ...rest] = decodeURIComponent(url.pathname)
    .replace(/^\/(upload\/)?/, "")
    .split("/");
  const service = first in SERVICES ? first : "storage";
  // Cloud Storage also serves an object at /BUCKET/NAME.
  const given = first in SERVICES ? rest.join("/").replace(/^(v\d\/)+/, "") : `b/${first}/o/${rest.join("/")}`;
  const path = given.replace(/^projects\/-/, `projects/${/@([^.]+)\.iam\./.exec(given)?.[1] ?? cloud.project}`);
  const body = headers["content-type"]?.includes("json") && bytes.length > 0 ? JSON.parse(bytes) : undefined;
  const request = { method, service, path, query: url.searchParams, headers, bytes, body };

  cloud.requireApi(service);
  const project = /^projects\/([^/:]+)/.exec(path)?.[1];
  const role = `roles/${/\/roles\b/.test(path) ? "iam.roleAdmin" : SERVICES[service][2]}`;
  if (!cloud.holds(cloud.deployer, role, project)) throw new Refusal(403, `${method} ${path} needs ${role}.`);

  const reply = route(cloud, request);
  const isRead = method === "GET" || path.endsWith(":getIamPolicy");
  if (!isRead && !path.includes("-drover-state")) cloud.changes.push(`${method} ${service}/${path}`);
  return reply;
}

function route(cloud, request) {
  const { method, service, path, body } = request;
  if (service === "storage") return answerStorage(cloud, request);
  if (service === "serviceusage") return answerServiceUsage(cloud, request);
  if (service === "cloudbilling") return { billingEnabled: true };

  const [name, verb] = path.split(":");
  const key = `${service}/${name}`;
  if (verb === "getIamPolicy") return cloud.policyOf(key);
  if (verb === "setIamPolicy") return cloud.setPolicy(key, body.policy);
  if (service === "cloudresourcemanager") {
    const projectId = name.split("/")[1];
    return { projectId, projectNumber: cloud.numberOf(projectId), lifecycleState: "ACTIVE" };
  }
  if (verb === "undelete") return undelete(cloud, key);
  if (method === "GET" || verb) return read(cloud, key);

  const reply = method === "DELETE" ? remove(cloud, key) : write(cloud, request);
  return WITH_OPERATIONS.includes(service) ? finished(reply) : reply;
}

function answerServiceUsage(cloud, { method, path, body }) {
  if (method === "GET") {
    const named = (service) => ({ name: `${path}/${service}.googleapis.com`, state: "ENABLED" });
    return { services: [...cloud.enabled].map(named) };
  }
  for (const service of body.serviceIds ?? [path.split("/").at(-1)]) cloud.enabled.add(service.split(".")[0]);
  return finished({});
}

function read(cloud, key) {
  const resource = cloud.resources.get(key);
  const isPurged = resource?.deleted && cloud.now > cloud.deletedAt.get(key) + ROLE_UNDELETE_MS;
  if (!resource || isPurged) throw new Refusal(404, `${key} was not found.`);
  return resource;
}

function remove(cloud, key) {
  const resource = read(cloud, key);
  if (resource.deleteProtectionState === "DELETE_PROTECTION_ENABLED") throw new Refusal(400, `${key} is protected.`);
  if (key.includes("/roles/")) resource.deleted = true;
  else cloud.resources.delete(key);
  cloud.policies.delete(key);
  cloud.deletedAt.set(key, cloud.now);
  return {};
}

function undelete(cloud, key) {
  const role = Object.assign(read(cloud, key), { deleted: false });
  cloud.deletedAt.delete(key);
  return role;
}

function newIdOf({ path, query, body }) {
  if (body.accountId) return `${body.accountId}@${path.split("/")[1]}.iam.gserviceaccount.com`;
  const inQuery = [...query].find(([parameter]) => parameter.endsWith("Id"))?.[1];
  return inQuery ?? body.roleId ?? body.name?.split("/").at(-1) ?? randomUUID();
}

function write(cloud, request) {
  const { method, service, path, query, body } = request;
  const name = method === "POST" ? `${path}/${newIdOf(request)}` : path;
  const key = `${service}/${name}`;
  const collection = name.split("/").at(-2);
  const before = cloud.resources.get(key);
  if (method === "POST" && before && !before.deleted) throw new Refusal(409, `${name} already exists.`);

  // Some methods wrap the resource in a field named for its kind.
  const sent = body[collection.slice(0, -1)] ?? body;
  const mask = query.get("updateMask") ?? body.updateMask;
  const masked = mask?.split(",").map((field) => field.split(".")[0].replace(/_(.)/g, (_, c) => c.toUpperCase()));
  const fields = masked ? Object.fromEntries(masked.map((field) => [field, sent[field]])) : sent;
  const resource = { ...(method !== "POST" && before), ...fields, name };
  cloud.resources.set(key, { ...resource, ...RULES[collection]?.(cloud, resource, key) });
  return cloud.resources.get(key);
}
