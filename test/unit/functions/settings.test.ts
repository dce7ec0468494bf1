import { expect, test } from "vitest";
import { readVariables, vmAccessOf } from "../../../functions/settings.ts";

const required = {
  DROVER_PROJECT: "ops",
  DROVER_TASKS_QUEUE: "projects/ops/locations/us-central1/queues/drover",
  DROVER_TASKS_SERVICE_ACCOUNT: "timers@ops.iam.gserviceaccount.com",
};

test("empty settings take their defaults, and lists may have spaces", () => {
  const variables = readVariables({
    ...required,
    DROVER_WEBHOOK_HOSTS: "",
    DROVER_MANAGED_PROJECTS: "a, example.com:b,\n",
  });

  expect(variables).toEqual({
    ...required,
    DROVER_DATABASE: "drover",
    DROVER_HOOK_SECRETS: [],
    DROVER_JOURNAL_DAYS: 400,
    DROVER_TEAMS: {},
    DROVER_MANAGED_PROJECTS: ["a", "example.com:b"],
    DROVER_WEBHOOK_HOSTS: [],
    DROVER_CALLS_PER_MINUTE: 1500,
    DROVER_NOTIFICATIONS: [],
  });
});

test("every bad setting is named at once, with what it needs", () => {
  const environment = {
    ...required,
    DROVER_PROJECT: undefined,
    DROVER_WEBHOOK_HOSTS: "https://ops.example.com",
    DROVER_CALLS_PER_MINUTE: "1,500",
    DROVER_NOTIFICATIONS: '[{"format": "teams", "secret": "chat"}]',
  };

  expect(() => readVariables(environment)).toThrowErrorMatchingInlineSnapshot(`
    [Error: Drover cannot start with these settings:
      DROVER_PROJECT is not set, but needs the id of the project that Drover runs in
      DROVER_WEBHOOK_HOSTS[0] has "https://ops.example.com", but needs host names such as ops.example.com or *.example.com, with no scheme or port
      DROVER_CALLS_PER_MINUTE has "1,500", but needs a whole number above 0
      DROVER_NOTIFICATIONS[0].format needs slack, googleChat, webhook or pagerduty]
  `);
});

test("a URL given in place of a secret's name is refused without being shown", () => {
  const DROVER_NOTIFICATIONS = '[{"format": "slack", "secret": "https://hooks.example.com/T0KEN"}]';

  expect(() => readVariables({ ...required, DROVER_NOTIFICATIONS })).toThrow(/^(?!.*T0KEN).*a secret's name/s);
});

test("functions in a sandbox call only loopback, and deployed ones only the ports that are listed", () => {
  const network = "projects/ops/global/networks/main";
  const accessWith = (more) => vmAccessOf(readVariables({ ...required, ...more }));

  expect(accessWith({ DROVER_ENDPOINT: "http://127.0.0.1:8470" })).toMatchObject({ ports: "any", range: "loopback" });
  expect(accessWith({ DROVER_VM_PORTS: "8008" })).toBeUndefined();
  expect(accessWith({ DROVER_VPC_NETWORK: network, DROVER_HOOK_SECRETS: "login" })).toEqual({
    network,
    ports: [],
    secrets: ["projects/ops/secrets/login"],
    range: "private",
  });
});
