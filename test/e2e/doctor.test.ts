import { createServer } from "node:http";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { explaining } from "../../cli/backend/cloud-errors.ts";
import { Deployment } from "../../cli/doctor/deployment.ts";
import { examineCloud } from "../../cli/doctor/examine.ts";
import { HANDLERS } from "../../functions/handlers.ts";
import permissions from "../../infra/permissions.json" with { type: "json" };
import { memoryStore } from "../../sandbox/memory/store.ts";
import { openClients } from "../../shared/google/clients.ts";
import { httpTransport } from "../../shared/google/http/transport.ts";
import { TOPICS } from "../../shared/model/commands.ts";
import { newRecord } from "../../shared/model/new-record.ts";
import { HOUR, SECOND } from "../../shared/time/duration.ts";
import { cliSandbox, drover, web } from "../support/cli.ts";
import { listenOnLoopback } from "../support/loopback.ts";

// Google's clients are replaced, so nothing looks for credentials or leaves loopback.
const getAccessToken = vi.hoisted(() => vi.fn());
vi.mock("../../shared/google/clients.ts", () => ({ openClients: vi.fn() }));
vi.mock("google-auth-library", () => ({
  GoogleAuth: class {
    getAccessToken = getAccessToken;
    getProjectId = async () => "shop-prod";
  },
}));

const NOW = Date.parse("2027-03-01T10:00:00Z");
const ACCOUNT = "drover-functions@shop-prod.iam.gserviceaccount.com";
const TIMERS = "drover-timers@shop-prod.iam.gserviceaccount.com";
const QUEUE = "projects/shop-prod/locations/us-central1/queues/drover-timers";
const TIMERS_PATH = `/v1/projects/shop-prod/serviceAccounts/${encodeURIComponent(TIMERS)}`;
const STANDING_IN = { tickAt: NOW, scannedAt: NOW, round: 1, standIns: [NOW - 120 * SECOND, NOW - 60 * SECOND, NOW] };
const DEV = "dev@shop-dev.iam.gserviceaccount.com";
const DEV_TOPIC = "projects/shop-prod/topics/drover-team-dev";
const HERE = "/v1/projects/shop-prod";
const FUNCTIONS = "/v2/projects/shop-prod/locations/-/functions";

const granting = (role, account) => ({ bindings: [{ role, members: [`serviceAccount:${account}`] }] });
const refusal = (code, message) => ({ error: { code, message } });

/** Google's answers about a sound deployment, by path, on loopback. A test changes them before it asks. */
async function soundDeployment() {
  const functions = [...Object.keys(HANDLERS), "teams"].map((name) => ({
    name: `projects/shop-prod/locations/us-central1/functions/drover-${name}`,
    state: "ACTIVE",
    serviceConfig: {
      uri: `https://${name}.example.com`,
      serviceAccountEmail: ACCOUNT,
      environmentVariables: {
        DROVER_MANAGED_PROJECTS: "shop-prod,shop-staging",
        DROVER_TEAMS: JSON.stringify({ dev: { publishers: [`serviceAccount:${DEV}`], groups: [], commands: [] } }),
        DROVER_JOURNAL_DAYS: "400",
        DROVER_TASKS_QUEUE: QUEUE,
        DROVER_TASKS_SERVICE_ACCOUNT: TIMERS,
      },
    },
  }));
  const answers = {
    [FUNCTIONS]: { functions: [{ name: "projects/shop-prod/locations/us-east1/functions/other" }], nextPageToken: "2" },
    [`${FUNCTIONS}?pageToken=2`]: { functions },
    [`/v2/${QUEUE}`]: { state: "RUNNING" },
    [`/v2/${QUEUE}/tasks`]: { tasks: [{}, { dispatchCount: 1, lastAttempt: { responseStatus: { code: 14 } } }] },
    [`/v2/${QUEUE}:getIamPolicy`]: granting("roles/cloudtasks.enqueuer", ACCOUNT),
    [`/v1/${DEV_TOPIC}:getIamPolicy`]: granting("roles/pubsub.publisher", DEV),
    [`${HERE}/subscriptions/drover-team-dev`]: {
      topic: DEV_TOPIC,
      pushConfig: { pushEndpoint: `https://teams.example.com/${DEV_TOPIC}` },
    },
    [TIMERS_PATH]: {},
    [`${TIMERS_PATH}:getIamPolicy`]: granting("roles/iam.serviceAccountUser", ACCOUNT),
    [`${HERE}/topics/drover-wakeups:getIamPolicy`]: granting("roles/pubsub.publisher", TIMERS),
  };
  for (const topic of Object.values(TOPICS)) {
    answers[`${HERE}/topics/${topic}`] = {};
    answers[`${HERE}/topics/${topic}:testIamPermissions`] = { permissions: ["pubsub.topics.publish"] };
  }
  for (const [name, { topic }] of Object.entries(HANDLERS)) {
    const pushConfig = { pushEndpoint: "https://drover.example.com" };
    answers[`${HERE}/subscriptions/drover-${name}`] = { topic: `projects/shop-prod/topics/${topic}`, pushConfig };
  }
  for (const project of ["shop-prod", "shop-staging"]) {
    const role = `projects/${project}/roles/drover_1`;
    answers[`/v1/projects/${project}:getIamPolicy`] = { bindings: [{ role, members: [`serviceAccount:${ACCOUNT}`] }] };
    answers[`/v1/${role}`] = { includedPermissions: Object.values(permissions).flat() };
  }

  const requests = [];
  const google = await listenOnLoopback(
    createServer((request, response) => {
      requests.push(`${request.method} ${request.url}`);
      const body = answers[request.url] ?? refusal(404, "Not found");
      response.writeHead(body.error?.code ?? 200).end(JSON.stringify(body));
    }),
  );
  onTestFinished(google.close);
  const store = memoryStore();
  await store.setHeartbeat({ tickAt: NOW - 20 * SECOND, scannedAt: NOW, round: 1 });

  const examine = (groupProject) =>
    examineCloud(
      new Deployment("shop-prod", httpTransport(google.url)),
      { store, now: async () => NOW },
      { project: groupProject },
    );
  const troubles = async (groupProject) => (await examine(groupProject)).filter(({ status }) => status !== "ok");
  return { url: google.url, answers, functions, store, requests, examine, troubles };
}

const finding = (name, status, message, fix) => ({
  name,
  status,
  message: expect.stringContaining(message),
  ...(fix && { fix: expect.stringContaining(fix) }),
});

describe("a deployment", () => {
  test("that is sound passes every check, and is only read", async () => {
    const { examine, requests } = await soundDeployment();
    expect((await examine()).map(({ status }) => status)).toEqual(Array(10).fill("ok"));
    expect(requests.filter((request) => !/^GET |:(getIamPolicy|testIamPermissions)$/.test(request))).toEqual([]);
  });

  test.each([
    [
      "lost a topic",
      ({ answers }) => delete answers[`${HERE}/topics/drover-wakeups`],
      finding("topics", "failed", "lacks drover-wakeups", "npm run deploy -- shop-prod"),
    ],
    [
      "has a subscription whose topic was deleted and made again",
      ({ answers }) => Object.assign(answers[`${HERE}/subscriptions/drover-operations`], { topic: "_deleted-topic_" }),
      finding("topics", "failed", "drover-audit", "npm run deploy"),
    ],
    [
      "has a function that did not deploy",
      ({ functions }) => Object.assign(functions[2], { state: "FAILED" }),
      finding("functions", "failed", "drover-rollouts is failed", "npm run deploy"),
    ],
    [
      "lost a team's topic",
      ({ answers }) => delete answers[`/v1/${DEV_TOPIC}:getIamPolicy`],
      finding("teams", "failed", "drover-team-dev is missing", "npm run deploy"),
    ],
    [
      "delivers a team's topic to a function that has no rule",
      ({ answers }) =>
        Object.assign(answers[`${HERE}/subscriptions/drover-team-dev`].pushConfig, {
          pushEndpoint: `https://groups.example.com/${DEV_TOPIC}`,
        }),
      finding("teams", "failed", "no subscription delivers drover-team-dev", "npm run deploy"),
    ],
    [
      "has a team's publisher that was added by hand",
      ({ answers }) => answers[`/v1/${DEV_TOPIC}:getIamPolicy`].bindings[0].members.push("allUsers"),
      finding("teams", "failed", "allUsers may publish", "npm run deploy"),
    ],
    [
      "has stopped ticking",
      ({ store }) => store.setHeartbeat({ tickAt: NOW - HOUR, scannedAt: 0, round: 1 }),
      finding("tick", "failed", "1h ago", "drover-tick"),
    ],
    [
      "ticks but wakes nothing",
      ({ store }) => store.save({ ...newRecord("shop-prod/us-central1/web"), dueAt: NOW - HOUR }, undefined),
      finding("wakeups", "failed", "shop-prod/us-central1/web", "drover-wakeups"),
    ],
    [
      "lost a permission in another project",
      ({ answers }) => answers["/v1/projects/shop-staging/roles/drover_1"].includedPermissions.shift(),
      finding("permissions", "failed", "in shop-staging, compute.autoscalers.create.", "npm run deploy"),
    ],
    [
      "had its role deleted",
      ({ answers }) => Object.assign(answers[`${HERE}/roles/drover_1`], { deleted: true }),
      finding("permissions", "failed", "in shop-prod", "npm run deploy"),
    ],
    [
      "lets this user send only some commands",
      ({ answers }) => Object.assign(answers, { [`${HERE}/topics/drover-groups:testIamPermissions`]: {} }),
      finding("publishing", "warning", "to drover-groups.", "publishers"),
    ],
    [
      "does not let this user see its policy",
      ({ answers }) => Object.assign(answers, { [`${HERE}:getIamPolicy`]: refusal(403, "Permission denied") }),
      finding("permissions", "warning", "Permission denied", "roles/iam.securityReviewer"),
    ],
    [
      "is asked with credentials that name no quota project",
      ({ answers }) =>
        Object.assign(answers, { [`${HERE}:getIamPolicy`]: refusal(403, "It requires a quota project") }),
      finding("permissions", "failed", "quota project", "--billing-project"),
    ],
    [
      "lost its queue",
      ({ answers }) => delete answers[`/v2/${QUEUE}`],
      finding("timers", "failed", `cannot be set: ${QUEUE} is missing`, "npm run deploy"),
    ],
    [
      "has a paused queue, which the tick makes up for",
      ({ answers, store }) => {
        answers[`/v2/${QUEUE}`].state = "PAUSED";
        return store.setHeartbeat(STANDING_IN);
      },
      finding("timers", "failed", `not delivered: ${QUEUE} is paused`, `gcloud tasks queues resume ${QUEUE}`),
    ],
    [
      "may not add to its queue",
      ({ answers }) => delete answers[`/v2/${QUEUE}:getIamPolicy`].bindings,
      finding("timers", "failed", `cannot be set: ${ACCOUNT} lacks roles/cloudtasks.enqueuer`, "npm run deploy"),
    ],
    [
      "may not act as its timers' account",
      ({ answers }) => delete answers[`${TIMERS_PATH}:getIamPolicy`].bindings,
      finding("timers", "failed", `lacks roles/iam.serviceAccountUser on ${TIMERS}`, "npm run deploy"),
    ],
    [
      "had its timers' account disabled",
      ({ answers }) => Object.assign(answers[TIMERS_PATH], { disabled: true }),
      finding("timers", "failed", `${TIMERS} is disabled`, `service-accounts enable ${TIMERS}`),
    ],
    [
      "has timers that may not publish",
      ({ answers }) => delete answers[`${HERE}/topics/drover-wakeups:getIamPolicy`].bindings,
      finding("timers", "failed", `not delivered: ${TIMERS} lacks roles/pubsub.publisher`, "npm run deploy"),
    ],
    [
      "has timers that keep failing",
      ({ answers }) =>
        answers[`/v2/${QUEUE}/tasks`].tasks.push({
          dispatchCount: 6,
          lastAttempt: { responseStatus: { code: 7, message: "HTTP status code 403" } },
        }),
      finding("timers", "failed", '6 times, and last got "HTTP status code 403"', "roles/cloudtasks.serviceAgent"),
    ],
    [
      "looks sound, yet leaves its timers' work to the tick",
      ({ store }) => store.setHeartbeat(STANDING_IN),
      finding("timers", "failed", "3 ticks in the last 5m", "TimerNotSet"),
    ],
    [
      "does not let this user see its queue",
      ({ answers }) => Object.assign(answers, { [`/v2/${QUEUE}`]: refusal(403, "Permission denied") }),
      finding("timers", "warning", "Permission denied", "roles/cloudtasks.viewer"),
    ],
  ])("that %s gets that one finding, with its fix", async (_, damage, expected) => {
    const deployment = await soundDeployment();
    await damage(deployment);
    expect(await deployment.troubles()).toEqual([expected]);
  });

  test.each([
    ["this release", "compute.images.get", "failed", "grant its role again"],
    ["the first release", "compute.images.get", "warning", "to upgrade"],
    ["the first release", "compute.autoscalers.create", "failed", "grant its role again"],
  ])("of %s whose role lacks %s is %s", async (release, lacking, status, fix) => {
    const { answers, functions, troubles } = await soundDeployment();
    if (release === "the first release") delete functions[0].serviceConfig.environmentVariables.DROVER_JOURNAL_DAYS;
    const role = answers[`${HERE}/roles/drover_1`];
    role.includedPermissions = role.includedPermissions.filter((permission) => permission !== lacking);

    expect(await troubles()).toEqual([finding("permissions", status, `in shop-prod, ${lacking}.`, fix)]);
  });

  test("may hold a timer's permission through the whole project", async () => {
    const { answers, troubles } = await soundDeployment();
    delete answers[`/v2/${QUEUE}:getIamPolicy`].bindings;
    answers[`${HERE}/roles/drover_1`].includedPermissions.push("cloudtasks.tasks.create");
    expect(await troubles()).toEqual([]);
  });

  test("says when the user's project is not one that it manages", async () => {
    const { troubles } = await soundDeployment();
    expect(await troubles("shop-staging")).toEqual([]);
    expect(await troubles("shop-dev")).toEqual([finding("permissions", "failed", "not shop-dev", "managed_projects")]);
  });

  test("that was never made is told to deploy", async () => {
    const { answers, store, troubles } = await soundDeployment();
    for (const path of Object.keys(answers)) delete answers[path];
    answers[FUNCTIONS] = refusal(403, "Cloud Functions API has not been used in project shop-prod before");
    store.summaries = () => Promise.reject({ code: 5 }).catch(explaining("the database", "roles/datastore.viewer"));

    expect((await troubles()).filter(({ status }) => status === "failed")).toEqual([
      finding("topics", "failed", "drover-groups", "npm run deploy"),
      finding("functions", "failed", "drover-groups is missing", "npm run deploy"),
      finding("database", "failed", "The database does not exist.", "npm run deploy"),
    ]);
  });
});

describe("drover doctor, on Google Cloud", () => {
  const inCloud = { env: { DROVER_ENDPOINT: undefined } };

  test("prints each check, a fix under each failure, and exits 1", async () => {
    const { url, store, functions } = await soundDeployment();
    getAccessToken.mockResolvedValue("token");
    vi.mocked(openClients).mockResolvedValue({
      project: "shop-prod",
      transport: httpTransport(url),
      store,
      close() {},
    });
    await store.setHeartbeat({ tickAt: Date.now(), scannedAt: 0, round: 1 });
    expect((await drover("doctor -o json", inCloud)).json().healthy).toBe(true);

    functions.splice(5, 1);
    const { code, stdout } = await drover("doctor", inCloud);

    expect(code).toBe(1);
    expect(stdout).toMatch(/^failed +functions +drover-wakeups is missing\.\n +Fix: Run `npm run deploy/m);
  });

  test("without credentials says how to sign in, and skips the rest", async () => {
    getAccessToken.mockRejectedValue(new Error("Could not load the default credentials. Browse to the docs."));
    const [credentials, ...rest] = (await drover("doctor -o json", inCloud)).json().checks;
    expect(credentials).toEqual(finding("credentials", "failed", "default credentials", "application-default login"));
    expect(rest.map(({ status }) => status)).toEqual(Array(9).fill("skipped"));
  });
});

describe("drover doctor, on a sandbox", () => {
  test("reports its groups and its tick", async () => {
    const sandbox = await cliSandbox();
    await sandbox.given(web());
    const { code, stdout } = await sandbox.run("doctor");
    expect(code).toBe(0);
    expect(stdout).toMatch(/^ok +database +It holds 1 group\.$/m);
    expect(stdout).toMatch(/^ok +tick +The last was/m);
    expect(stdout).toMatch(/^skipped +permissions/m);
  });

  test("fails once the ticks are lost, and its fix cures that", async () => {
    const sandbox = await cliSandbox();
    await sandbox.advance("2m");
    sandbox.world.addFault({ type: "lost-events", sources: ["tick"] });
    await sandbox.advance("10m");

    const { code, json } = await sandbox.run("doctor -o json");
    const { fix } = json().checks.find(({ name, status }) => name === "tick" && status === "failed");
    expect([code, json().healthy]).toEqual([1, false]);

    await fetch(/curl -X DELETE ([^`]+)/.exec(fix)[1], { method: "DELETE" });
    await sandbox.advance("2m");
    expect((await sandbox.run("doctor")).code).toBe(0);
  });

  test("fails while timers are lost, and its fix cures that", async () => {
    const sandbox = await cliSandbox();
    const timers = async () =>
      (await sandbox.run("doctor -o json")).json().checks.find(({ name }) => name === "timers");
    await sandbox.given(web());
    expect((await timers()).status).toBe("ok");

    sandbox.world.addFault({ type: "lost-events", sources: ["timer"] });
    await sandbox.run("rollout restart web");
    await sandbox.advance("4m");
    const broken = await timers();
    expect(broken).toEqual(finding("timers", "failed", "Timers do not arrive", "curl -X DELETE"));

    await fetch(/curl -X DELETE ([^`]+)/.exec(broken.fix)[1], { method: "DELETE" });
    await sandbox.advance("4m");
    expect((await timers()).status).toBe("ok");
  });

  test("that is not there says how to start one", async () => {
    const other = await listenOnLoopback(createServer((_, response) => response.end("hello")));
    onTestFinished(other.close);
    const { code, stdout } = await drover("doctor", { env: { DROVER_ENDPOINT: other.url } });
    expect(code).toBe(1);
    expect(stdout).toMatch(
      /^failed +credentials +.* is not a Drover sandbox.*\n +Fix: Start one with `drover sandbox`/,
    );
  });
});
