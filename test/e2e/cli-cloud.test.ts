import { beforeEach, expect, test, vi } from "vitest";
import { openClients } from "../../shared/google/clients.ts";
import { cliSandbox, drover, WEB, web } from "../support/cli.ts";

// Google's clients are replaced by a sandbox's own ports, so nothing leaves this process.
vi.mock("../../shared/google/clients.ts", () => ({ openClients: vi.fn() }));
vi.mock("google-auth-library", () => ({
  GoogleAuth: class {
    constructor(private readonly options: { projectId?: string }) {}
    getAccessToken = async () => "token";
    getProjectId = async () => this.options.projectId ?? "of-credentials";
  },
}));

const inCloud = (line: string, env = {}) => drover(line, { stdin: web(), env: { DROVER_ENDPOINT: undefined, ...env } });
const failing = (error: object) => () => Promise.reject(Object.assign(new Error("from Google"), error));

async function deployment({ store = {}, publisher = {} } = {}) {
  const { world } = await cliSandbox();
  const publish = async (topic: string, [{ data }]: { data: Buffer }[]) => {
    world.publish(topic, { data: data.toString("base64") });
    await world.settle();
  };
  const close = vi.fn();
  vi.mocked(openClients).mockResolvedValue({
    store: { ...world.store, ...store },
    compute: world.ports.compute,
    publisher: { publish, ...publisher },
    close,
  } as never);
  return { world, close };
}

beforeEach(() => {
  vi.mocked(openClients).mockReset();
});

test.each([
  ["get", {}, { project: "of-credentials", database: "drover" }],
  [`get ${WEB}`, {}, { project: "shop-prod" }],
  ["plan -f -", {}, { project: "shop-prod" }],
  [`get ${WEB} --project of-flag`, {}, { project: "of-flag" }],
  [
    "get --project of-flag",
    { DROVER_PROJECT: "of-env", DROVER_DATABASE: "other" },
    { project: "of-env", database: "other" },
  ],
  [
    "get --drover-project control --database mine --billing-project payer",
    { DROVER_PROJECT: "of-env", DROVER_DATABASE: "other" },
    { project: "control", database: "mine", billingProject: "payer" },
  ],
])("drover %s with %o finds the deployment %o", async (line, env, expected) => {
  const { close } = await deployment();
  await inCloud(line, env);
  expect(openClients).toHaveBeenCalledExactlyOnceWith(expect.objectContaining(expected));
  expect(close).toHaveBeenCalledOnce();
});

test("a group found in one deployment is changed through that one", async () => {
  const { world } = await deployment();
  await inCloud("apply -f -");
  vi.mocked(openClients).mockClear();

  expect((await inCloud("pause web")).code).toBe(0);

  expect(openClients).toHaveBeenCalledExactlyOnceWith(expect.objectContaining({ project: "of-credentials" }));
  expect((await world.store.load(WEB))?.record.intent.pause?.paused).toBe(true);
});

test.each([{ code: 5 }, { code: 7, reason: "SERVICE_DISABLED" }])(
  "plan works with nothing deployed: %o",
  async (error) => {
    await deployment({ store: { load: failing(error) } });

    const planned = await inCloud("plan -f - -o json");

    expect(planned.code).toBe(0);
    expect(planned.json().changes).toContainEqual(expect.objectContaining({ action: "create" }));
    expect((await inCloud(`get ${WEB} -o json`)).json().error.reason).toBe("NotDeployed");
  },
);

test("plan does not take a database it may not read for an empty one", async () => {
  await deployment({ store: { load: failing({ code: 7 }) } });
  expect(await inCloud("plan -f -")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("roles/datastore.viewer"),
  });
});

test("a topic that refuses the message names the role", async () => {
  await deployment({ publisher: { publish: failing({ code: 7 }) } });
  expect(await inCloud("apply -f -")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("roles/pubsub.publisher"),
  });
});

test("a command that no function picks up times out, and points to doctor", async () => {
  await deployment({ publisher: { publish: async () => {} } });
  const result = await inCloud("apply -f - --timeout 0.1s -o json");
  expect(result.code).toBe(1);
  expect(result.json().results).toMatchObject([{ state: "timedOut", reason: "NoReceipt" }]);
});

test("a wait that may not read the database ends at once, and says that the command was sent", async () => {
  const { world } = await deployment({ store: { getReceipt: failing({ code: 7 }) } });
  const result = await inCloud("apply -f - --wait -o json");
  expect(result.json().error).toMatchObject({ reason: "PermissionDenied", message: expect.stringMatching(/^sent/) });
  expect(await world.store.load(WEB)).toBeDefined();
});
