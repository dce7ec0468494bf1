import { readdirSync, readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { Deployment } from "../../cli/doctor/deployment.ts";
import { examineCloud } from "../../cli/doctor/examine.ts";
import { HANDLERS } from "../../functions/handlers.ts";
import { readVariables, VARIABLE_NAMES, vmAccessOf } from "../../functions/settings.ts";
import { memoryStore } from "../../sandbox/memory/store.ts";
import { Timers } from "../../sandbox/memory/timers.ts";
import { readAuditEntry } from "../../shared/google/compute/audit-entry.ts";
import { computeAdapter } from "../../shared/google/compute/compute.ts";
import * as layout from "../../shared/google/firestore/layout.ts";
import { proberAdapter } from "../../shared/google/probes/prober.ts";
import { locationPath } from "../../shared/manifest/group-id.ts";
import { TOPICS, topicOf } from "../../shared/model/commands.ts";
import { EVENT_SEVERITY } from "../../shared/model/events.ts";
import { parseCommand } from "../../shared/model/parse-command.ts";
import { TEAM_COMMANDS } from "../../shared/model/teams.ts";
import { sandboxWith, webGroup } from "../support/cloud.ts";
import { openInfra, readTestOutput } from "../support/planned-infra.ts";
import { describeWithTools } from "../support/real-clients.ts";

const account = (name) => `serviceAccount:drover-${name}@shop-prod.iam.gserviceaccount.com`;

/** Read from the adapter's source, so that a new kind of call cannot be forgotten here. */
const MUTATIONS = [...readFileSync("shared/google/compute/requests.ts", "utf8").matchAll(/case "(\w+)":/g)].map(
  ([, method]) => method,
);

/** Each request that the adapters can make in a managed project, zonal and regional. */
async function requestsOfTheAdapters() {
  const requests = [];
  const transport = async (request) => {
    requests.push(request);
    return { status: 200, body: {} };
  };
  const compute = computeAdapter(transport);
  const prober = proberAdapter({ transport, postWebhook: async () => 200, webhookHosts: [] });
  for (const location of ["us-central1-a", "us-central1"]) {
    const group = { project: "shop-prod", location, name: "web" };
    const global = { ...group, location: "global" };
    const template = `projects/shop-prod/${location === "us-central1" ? "regions/us-central1" : "global"}/instanceTemplates/v1`;
    const looked = ["global/images/web-1", "global/images/family/web", "zones/us-central1-a/machineTypes/e2-small"];
    const calls = {
      getResource: [[template], ...looked.map((path) => [`projects/shop-prod/${path}`])],
      getManager: [[group]],
      getAutoscaler: [[group, "web"]],
      getOperation: [group, global].map((place) => [place, "operation-1"]),
      getTemplate: [["projects/shop-prod/global/instanceTemplates/v1"]],
      listManagedInstances: [[group]],
      listInstanceConfigs: [[group]],
      listResizeRequests: [[group]],
      listInstances: [["shop-prod", "us-central1-a", ["web-0"]]],
      listDisks: [[locationPath(group), ["web-0"]]],
      listOperations: [[group], [global]],
      listManagers: [["shop-prod"]],
      listAutoscalers: [["shop-prod"]],
      send: MUTATIONS.map((method) => [group, { method, name: "web", template }, "request-1"]),
    };
    for (const method of Object.keys(compute)) for (const args of calls[method]) await compute[method](...args);
  }
  for (const scope of ["global", "regions/us-central1"]) {
    const backendService = `projects/shop-prod/${scope}/backendServices/web`;
    await prober.ask({ kind: "backendHealth", backendService, instanceGroup: "projects/shop-prod/web" });
  }
  await prober.ask({ kind: "promql", project: "shop-prod", query: "up" });
  return requests;
}

function partsOf({ method, path, query }) {
  const [, scope, collection, name, custom] =
    /\/projects\/[^/]+\/(global|aggregated|zones|regions)(?:(?<=s)\/[^/]+)?\/(\w+)(?:\/([^/]+))?(?:\/(\w+))?$/.exec(
      path,
    );
  const plain = { GET: name ? "get" : "list", POST: "insert", PATCH: "patch", DELETE: "delete" }[method];
  // A GET below a resource lists what it holds, such as a manager's resize requests.
  const verb = custom && method === "GET" ? `list${custom}` : (custom ?? plain);
  return { isRegional: scope === "regions", collection, verb, query };
}

function permissionFor(request) {
  if (request.service === "monitoring") return "monitoring.timeSeries.list";
  if (request.path.includes("/images/family/")) return "compute.images.getFromFamily";
  if (request.path.includes("/global/operations")) return `compute.globalOperations.${partsOf(request).verb}`;
  const { isRegional, collection, verb } = partsOf(request);
  const resource =
    {
      operations: isRegional ? "regionOperations" : "zoneOperations",
      backendServices: isRegional ? "regionBackendServices" : "backendServices",
    }[collection] ?? collection;
  const action =
    { insert: "create", delete: "delete", list: "list" }[verb] ?? (/^(get|list)/.test(verb) ? "get" : "update");
  return `compute.${resource}.${action}`;
}

/** What `drover doctor` asks of a deployment that lets every check run to its end, as `PERMISSION in PROJECT`. */
async function permissionsOfTheDoctor(environmentVariables) {
  const needed = new Set();
  const members = [account("functions"), account("timers")];
  const serviceConfig = { serviceAccountEmail: account("functions").split(":")[1], environmentVariables };
  const transport = async ({ service, path }) => {
    const [name, verb] = path.split(":");
    const [project, ...rest] = name.split("/").slice(3);
    const isList = rest.length % 2 === 1;
    const collection = rest.at(isList ? -1 : -2) ?? "projects";
    const permission = `${service.replace("cloudresource", "resource")}.${collection}.${verb ?? (isList ? "list" : "get")}`;
    if (verb !== "testIamPermissions") needed.add(`${permission} in ${project}`);
    const body = {
      functions: [{ name: "drover-groups", serviceConfig }],
      bindings: [{ role: `projects/${project}/roles/any`, members }],
      includedPermissions: ["cloudtasks.tasks.create", "iam.serviceAccounts.actAs", "pubsub.topics.publish"],
    };
    return { status: 200, body };
  };
  await examineCloud(new Deployment("shop-prod", transport), { store: memoryStore(), now: async () => 0 });
  return needed;
}

function auditMethodFor(request) {
  const { isRegional, collection, verb } = partsOf(request);
  return `v1.compute.${isRegional ? `region${collection[0].toUpperCase()}${collection.slice(1)}` : collection}.${verb}`;
}

describeWithTools(["tofu"], "the deployment module, with a mocked provider", () => {
  let infra: Awaited<ReturnType<typeof openInfra>>;
  let output: ReturnType<typeof readTestOutput>;
  const all = (type, run = "everything") =>
    output
      .resourcesOf(run)
      .filter((resource) => resource.type === `google_${type}`)
      .map(({ values }) => values);
  const rolesTitled = (title) => all("project_iam_custom_role").filter((role) => role.title === title);
  const topicNamed = (path) => path.replace("projects/shop-prod/topics/", "");
  const grants = () =>
    output
      .resourcesOf("everything")
      .filter(({ type }) => /_iam_(member|binding|policy)$/.test(type))
      .flatMap(({ type, values }) =>
        (values.members ?? [values.member]).map((member) => ({ ...values, type, member })),
      );

  beforeAll(async () => {
    infra = await openInfra();
    await infra.run("infra", "init");
    output = readTestOutput((await infra.attempt("infra", "test", "-json", "-verbose")).stdout);
  }, 600_000);
  afterAll(() => infra?.close());

  test("is formatted and valid, and so is its example", async () => {
    expect(await infra.attempt("infra", "fmt", "-check", "-recursive")).toMatchObject({ code: 0, stdout: "" });
    expect(await infra.run("infra", "validate")).toContain("The configuration is valid.");
    await infra.run("infra/example", "init", "-backend=false");
    expect(await infra.run("infra/example", "validate")).toContain("The configuration is valid.");
  });

  test("passes its own tests", () => {
    expect(output.errors).toEqual([]);
    expect(output.summary).toMatchObject({ status: "pass", skipped: 0 });
  });

  test("deploys each handler, subscribed to its topic, with retries and dead letters", () => {
    const entryPoints = all("cloudfunctions2_function").map((f) => [f.name, f.build_config[0].entry_point]);
    const pushes = all("pubsub_subscription").filter(({ push_config }) => push_config?.length);
    const handlers = Object.entries(HANDLERS);

    expect(entryPoints.sort()).toEqual(handlers.map(([name]) => [`drover-${name}`, name]).sort());
    expect(pushes.map(({ name, topic }) => [name, topicNamed(topic)]).sort()).toEqual(
      handlers.map(([name, { topic }]) => [`drover-${name}`, topic]).sort(),
    );
    for (const push of pushes) {
      expect(push.retry_policy).toHaveLength(1);
      expect(topicNamed(push.dead_letter_policy[0].dead_letter_topic)).toBe("drover-dead-letters");
    }
  });

  test("gives each team a topic that only its publishers have, delivered to the function that applies its rule", () => {
    const ofTeams = (type, name) => all(type, "teams").filter((resource) => name(resource).includes("drover-team"));
    const [served] = ofTeams("cloudfunctions2_function", ({ name }) => name);
    const endpoints = ofTeams("pubsub_subscription", ({ name }) => name).map(({ topic, push_config }) => [
      topic,
      push_config[0].push_endpoint,
    ]);
    const publishers = ofTeams("pubsub_topic_iam_binding", ({ topic }) => topic).map(({ topic, members }) => [
      topic,
      members,
    ]);
    const { uri, environment_variables } = served.service_config[0];
    const topics = ["releases", "shop-dev"].map((name) => `projects/shop-prod/topics/drover-team-${name}`);

    expect(served.build_config[0].entry_point).toBe("teams");
    expect(endpoints).toEqual(topics.map((topic) => [topic, `${uri}/${topic}`]));
    expect(publishers).toEqual([
      ["drover-team-releases", []],
      ["drover-team-shop-dev", ["group:devs@example.com"]],
    ]);
    expect(all("project_iam_binding", "teams").find(({ role }) => role === "roles/datastore.viewer").members).toEqual([
      "group:devs@example.com",
    ]);
    expect(readVariables(environment_variables).DROVER_TEAMS).toMatchObject({
      "shop-dev": { max_override: "12h" },
      releases: { allow: ["ignoreFreeze"] },
    });
  });

  test("lets a team name the same commands as the functions do", () => {
    const [, listed] = /setsubtract\(team\.commands, \[([^\]]*)\]/.exec(readFileSync("infra/variables.tf", "utf8"));
    expect(listed.match(/\w+\.\w+/g)).toEqual(TEAM_COMMANDS);
  });

  test("makes every topic that the code names", () => {
    const names = all("pubsub_topic").map(({ name }) => name);
    expect(names.sort()).toEqual([...Object.values(TOPICS), "drover-dead-letters"].sort());
  });

  test("sets every variable that the functions read, to values that they accept", () => {
    const environmentOf = (run) => all("cloudfunctions2_function", run)[0].service_config[0].environment_variables;

    expect([...Object.keys(environmentOf("defaults")), "DROVER_ENDPOINT"].sort()).toEqual(VARIABLE_NAMES.toSorted());
    expect(readVariables(environmentOf("defaults"))).toMatchObject({
      DROVER_DATABASE: layout.DEFAULT_DATABASE,
      DROVER_MANAGED_PROJECTS: ["shop-prod"],
      DROVER_WEBHOOK_HOSTS: [],
      DROVER_NOTIFICATIONS: [],
    });
    expect(readVariables(environmentOf("everything"))).toMatchObject({
      DROVER_MANAGED_PROJECTS: ["shop-prod", "shop-staging"],
      DROVER_WEBHOOK_HOSTS: ["checks.example.com", "*.ops.example.com"],
      DROVER_NOTIFICATIONS: [
        { format: "slack", secret: "projects/shop-prod/secrets/drover-slack", minSeverity: "warning" },
      ],
    });
  });

  test("puts the functions on a network only when asked, and then for private ranges alone", () => {
    const configs = (run) => all("cloudfunctions2_function", run).map(({ service_config }) => service_config[0]);
    const accessOf = (config) => vmAccessOf(readVariables(config.environment_variables));
    const network = "projects/shop-net/global/networks/main";

    expect(configs("defaults").flatMap((config) => config.direct_vpc_network_interface)).toEqual([]);
    expect(configs("defaults").map(accessOf)).toEqual(Array(6).fill(undefined));
    expect(configs("everything")).toMatchObject(
      Array(6).fill({
        direct_vpc_egress: "VPC_EGRESS_PRIVATE_RANGES_ONLY",
        direct_vpc_network_interface: [{ network, subnetwork: "drover" }],
      }),
    );
    expect(accessOf(configs("everything")[0])).toEqual({
      network,
      ports: [8008, 2379],
      secrets: ["projects/shop-prod/secrets/patroni-login", "projects/shop-staging/secrets/etcd-login"],
      range: "private",
    });
  });

  test("schedules a tick that the schedules function takes", () => {
    const [{ schedule, pubsub_target }] = all("cloud_scheduler_job");
    expect(schedule).toBe("* * * * *");
    expect(parseCommand(atob(pubsub_target[0].data))).toEqual({ command: { type: "tick" } });
    expect(topicNamed(pubsub_target[0].topic_name)).toBe(topicOf("tick"));
  });

  test("gives the database the store's indexes, exemptions and expiry", () => {
    const fields = (has) => all("firestore_field").flatMap((f) => (has(f) ? [`${f.collection}.${f.field}`] : []));
    const named = (wanted) => wanted.map(({ collection, field }) => `${collection}.${field}`).sort();
    const indexes = all("firestore_index").map(({ collection, fields }) => ({
      collection,
      fields: fields.map(({ field_path, order }) => (order === "DESCENDING" ? `-${field_path}` : field_path)),
    }));

    expect(new Set(indexes)).toEqual(new Set(layout.COMPOSITE_INDEXES));
    expect(fields((field) => field.ttl_config?.length).sort()).toEqual(named(layout.TTL_FIELDS));
    expect(fields((field) => field.index_config?.length).sort()).toEqual(named(layout.UNINDEXED_FIELDS));
  });

  test("grants a permission for every call that the adapters make, and none for calls they do not", async () => {
    const needed = new Set((await requestsOfTheAdapters()).map(permissionFor));
    const { whatGroupsUse } = JSON.parse(readFileSync("infra/permissions.json", "utf8"));
    // Compute checks these too: a manager comes with an instance group, and an autoscaler uses its manager.
    const implied = [
      "instanceGroups.create",
      "instanceGroups.delete",
      "instanceGroups.get",
      "instanceGroupManagers.use",
    ];

    expect(rolesTitled("Drover").map(({ project }) => project)).toEqual(["shop-prod", "shop-staging"]);
    for (const { permissions } of rolesTitled("Drover")) {
      expect(permissions.toSorted()).toEqual(
        [...needed, ...implied.map((name) => `compute.${name}`), ...whatGroupsUse].sort(),
      );
    }
    expect(whatGroupsUse.filter((permission) => /delete|Iam/.test(permission))).toEqual([]);
  });

  test("lets the functions read each kind of resource that they may use", () => {
    const [{ permissions }] = rolesTitled("Drover");
    const reads = permissions.filter((name) => /\.use/.test(name)).map((name) => name.replace(/use\w*$/, "get"));
    expect(reads).toContain("compute.regionHealthChecks.get");
    expect(reads.filter((name) => !permissions.includes(name))).toEqual([]);
  });

  test("lets operators make each request of drover doctor, and change nothing", async () => {
    const [{ service_config }] = all("cloudfunctions2_function");
    const needed = await permissionsOfTheDoctor(service_config[0].environment_variables);
    const granted = rolesTitled("Drover doctor").flatMap(({ project, permissions }) =>
      permissions.map((name) => `${name} in ${project}`),
    );

    // A user's own credentials also need a project to charge the calls to.
    expect(granted.sort()).toEqual([...needed, "serviceusage.services.use in shop-prod"].sort());
    expect(grants().filter(({ member }) => member === "group:on-call@example.com")).toMatchObject([
      { project: "shop-prod", role: "roles/datastore.viewer" },
      { project: "shop-prod" },
      { project: "shop-staging" },
    ]);
  });

  test("fits a new project's quota unless told to ask for more", () => {
    const limits = (run) => all("cloudfunctions2_function", run).map((f) => f.service_config[0].max_instance_count);
    expect(limits("defaults")).toEqual(Array(6).fill(10));
    expect(limits("everything")).toEqual(Array(6).fill(40));
  });

  test("keeps events for a week, with no subscriber", () => {
    const kept = all("pubsub_topic").filter((topic) => topic.message_retention_duration);
    expect(kept).toMatchObject([{ name: TOPICS.events, message_retention_duration: "604800s" }]);
  });

  test("gives the functions and their timers nothing else but Drover's own resources", () => {
    const heldBy = (member) =>
      grants()
        .filter((grant) => grant.member === member)
        .map(({ role, topic, secret_id, service_account_id, name, condition, project }) => {
          const on = topic ?? secret_id ?? service_account_id ?? name ?? condition?.[0]?.expression ?? project;
          return `${role.split("/").at(-1)} on ${on.replace(/^projects.*\//, "")}`;
        })
        .sort();

    expect(heldBy(account("timers"))).toEqual(["pubsub.publisher on drover-wakeups"]);
    expect(heldBy(account("functions"))).toEqual([
      expect.stringMatching(/^cloudtasks.enqueuer on drover-timers-\d{14}$/),
      'datastore.user on resource.name == "projects/shop-prod/databases/drover"',
      "drover_123456789012 on shop-prod",
      "drover_123456789012 on shop-staging",
      "iam.serviceAccountUser on drover-timers@shop-prod.iam.gserviceaccount.com",
      "iam.serviceAccountUser on web-vms@shop-staging.iam.gserviceaccount.com",
      "pubsub.publisher on drover-events",
      "pubsub.publisher on drover-wakeups",
      "secretmanager.secretAccessor on db-addresses",
      "secretmanager.secretAccessor on drover-slack",
      "secretmanager.secretAccessor on etcd-login",
      "secretmanager.secretAccessor on patroni-login",
      "secretmanager.secretVersionAdder on db-addresses",
    ]);
  });

  test("listens for the end of Drover's own operations, and for nothing that it would ignore", async () => {
    const triggered = all("eventarc_trigger").map(
      (trigger) => trigger.matching_criteria.find(({ attribute }) => attribute === "methodName").value,
    );
    const sent = (await requestsOfTheAdapters()).filter(({ service }) => service === "compute").map(auditMethodFor);
    const changes = sent.filter((method) => !/\.(get|list)\w*$/.test(method));
    const notInEventarc = /\.(stop|start|suspend|resume)Instances$/;
    const sinkFilter = new RegExp(/methodName=~"(.*)"/.exec(all("logging_project_sink")[1].filter)[1]);
    const resourceName = "projects/shop-prod/zones/us-central1-a/instanceGroupManagers/web";

    // A template's entry names no group, so Drover's timer follows those operations.
    const ofGroups = changes.filter((method) => !/nstanceTemplates\./.test(method));

    expect(changes).toHaveLength(2 * MUTATIONS.length);
    expect(ofGroups.filter((method) => !triggered.includes(method) && !notInEventarc.test(method))).toEqual([]);
    expect([...ofGroups, ...triggered].filter((method) => !sinkFilter.test(method))).toEqual([]);
    expect("v1.compute.instances.insert").not.toMatch(sinkFilter);
    expect(
      triggered.filter((methodName) => !readAuditEntry({ protoPayload: { methodName, resourceName } }, 0)),
    ).toEqual([]);
    expect(new Set(all("eventarc_trigger").map(({ name }) => name)).size).toBe(triggered.length);
  });

  test("alerts on every event that is an error, by fields that the engine really logs", async () => {
    const filters = all("monitoring_alert_policy")
      .filter(({ severity }) => severity === "ERROR")
      .flatMap(({ conditions }) => conditions[0].condition_matched_log ?? []);
    const alerted = filters.flatMap(({ filter }) =>
      JSON.parse(`[${/event=\((.*)\)/.exec(filter)[1].replaceAll(" OR ", ",")}]`),
    );
    const errors = Object.keys(EVENT_SEVERITY).filter((type) => EVENT_SEVERITY[type] === "error");
    expect(alerted.sort()).toEqual(errors.sort());

    const cloud = await sandboxWith(webGroup());
    cloud.addTemplate("v2", { health: "failing" });
    await cloud.apply(webGroup({ template: "v2" }));
    await cloud.advance("1h");

    const failure = { event: "rollout.failed", group: cloud.keyOf("web"), reason: expect.any(String) };
    expect(cloud.logs).toContainEqual(expect.objectContaining(failure));
    expect(cloud.logs).toContainEqual(expect.objectContaining({ command: "tick", level: "info" }));
  });

  test("alerts on a timer that cannot be set, and on one that cannot be delivered", async () => {
    const [queue] = all("cloud_tasks_queue");
    const alert = all("monitoring_alert_policy").find(({ display_name }) => display_name.includes("timers"));
    const { filter } = alert.conditions[0].condition_matched_log[0];
    expect(filter).toContain(`queue_id="${queue.name}"`);
    expect(queue.stackdriver_logging_config).toEqual([{ sampling_ratio: 1 }]);

    const cloud = await sandboxWith(webGroup());
    vi.spyOn(Timers.prototype, "set").mockImplementationOnce(() => {
      throw new Error("The queue does not exist");
    });
    await cloud.apply(webGroup({ template: "v2" }));
    await cloud.advance("1m");
    expect(cloud.logs).toContainEqual(expect.objectContaining({ reason: /reason="(\w+)"/.exec(filter)[1] }));
  });

  test("makes nothing public", () => {
    expect(grants().filter(({ member }) => !/^(user|group|domain|serviceAccount):/.test(member))).toEqual([]);
    const invokers = grants().filter(({ role }) => role.endsWith(".invoker"));
    expect(invokers.map(({ member }) => member)).toEqual(Object.keys(HANDLERS).map(() => account("invoker")));
    for (const { service_config } of all("cloudfunctions2_function")) {
      expect(service_config[0].ingress_settings).toBe("ALLOW_INTERNAL_ONLY");
    }
    expect(all("storage_bucket").map((bucket) => bucket.public_access_prevention)).toEqual(["enforced"]);
  });

  test("can be destroyed without touching a group or losing a record", () => {
    expect(output.resourcesOf("everything").filter(({ type }) => type.startsWith("google_compute"))).toEqual([]);
    expect(new Set(all("project_service").map((api) => api.disable_on_destroy))).toEqual(new Set([false]));
    expect(all("firestore_database")).toMatchObject([
      {
        deletion_policy: "ABANDON",
        delete_protection_state: "DELETE_PROTECTION_ENABLED",
        point_in_time_recovery_enablement: "POINT_IN_TIME_RECOVERY_ENABLED",
      },
    ]);
  });
});

test("docs/deploying.md describes every variable of the module", () => {
  const module = readdirSync("infra").flatMap((name) =>
    name.endsWith(".tf") ? readFileSync(`infra/${name}`, "utf8") : [],
  );
  const variables = [...module.join("\n").matchAll(/^variable "(\w+)"/gm)].map(([, name]) => name);
  const section = readFileSync("docs/deploying.md", "utf8")
    .split("\n## ")
    .find((text) => text.startsWith("Settings"));
  const documented = [...section.matchAll(/^\| `(\w+)` \|/gm)].map(([, name]) => name);
  expect(documented.sort()).toEqual(variables.sort());
});
