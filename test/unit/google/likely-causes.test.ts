import { describe, expect, test } from "vitest";
import { dbGroup, sandboxWith, webGroup } from "../../support/cloud.ts";
import { DRAIN } from "../../support/stateful.ts";

/** What a person would read in each of the three places. */
const told = (cloud, group) => ({
  status: JSON.stringify(cloud.statusOf(group)),
  events: JSON.stringify(cloud.events),
  logs: JSON.stringify(cloud.logs),
});
const everywhere = (words) => {
  const mention = expect.stringContaining(words);
  return { status: mention, events: mention, logs: mention };
};

describe.each([
  [401, "audience"],
  [403, "roles/run.invoker"],
  [404, "ingress is internal"],
])("a %i names its likely cause", (status, cause) => {
  test("from a check, which still fails", async () => {
    const rollout = { steps: [{ canary: 1 }, { bake: "5m" }], checks: [{ name: "smoke", webhook: DRAIN }] };
    const cloud = await sandboxWith(webGroup({ rollout }));
    cloud.onWebhook(DRAIN, status);

    await cloud.apply(webGroup({ rollout, template: "v2" }));
    await cloud.settle();

    expect(cloud.templatesOf("web")).toEqual({ v1: 3 });
    expect(told(cloud, "web")).toEqual(everywhere(cause));
  });

  test.each(["before", "after"])("from the %s hook, which still holds the other VMs", async (phase) => {
    const db = (memory) =>
      dbGroup({
        metadata: { memory },
        each: { minimalAction: "RESTART" },
        disruption: { [phase]: { webhook: DRAIN } },
      });
    const cloud = await sandboxWith(db("1g"));
    cloud.onWebhook(DRAIN, status);

    await cloud.apply(db("2g"));
    await cloud.advance("30m");

    expect(cloud.vmLog("db", "restarted")).toHaveLength(phase === "before" ? 0 : 1);
    expect(told(cloud, "db")).toEqual(everywhere(cause));
  });
});

describe("a template whose service account Drover may not act as", () => {
  const refusal = (user) =>
    `The user does not have access to service account 'web@shop-prod.iam.gserviceaccount.com'.  User: '${user}'.`;
  const message = refusal("drover-functions@shop-prod.iam.gserviceaccount.com");
  const code = "SERVICE_ACCOUNT_ACCESS_DENIED";

  async function refusedWith(fault) {
    const cloud = await sandboxWith();
    cloud.addFault({ ...fault, method: "POST", path: "instanceGroupManagers$", count: 100 });
    await cloud.apply(webGroup());
    await cloud.settle();
    return told(cloud, "web");
  }

  test.each([
    [
      "at once",
      { type: "api-error", status: 400, reason: "badRequest", message },
      "web@shop-prod.iam.gserviceaccount.com",
    ],
    ["in an operation", { type: "operation-error", code, message }, "web@shop-prod.iam.gserviceaccount.com"],
    ["with no address", { type: "operation-error", code, message: "Denied" }, "its address"],
  ])("refused %s says what to add", async (_, fault, account) => {
    expect(await refusedWith(fault)).toEqual(everywhere(`add ${account} to the module's \`vm_service_accounts\``));
  });

  test("is not blamed when Google's own agent was refused", async () => {
    const agent = refusal("123@cloudservices.gserviceaccount.com");
    const { status } = await refusedWith({ type: "operation-error", code, message: agent });
    expect(status).toContain(agent);
    expect(status).not.toContain("vm_service_accounts");
  });
});
