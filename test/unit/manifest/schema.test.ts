import { describe, expect, test } from "vitest";
import { parseManifest } from "../../../shared/manifest/validation/parse.ts";
import { group, HEADER, manager, problemsOf, REGION, specOf, validate } from "./support.ts";

const autoscaler = (fields = {}) => ({ autoscaler: { autoscalingPolicy: { maxNumReplicas: 5, ...fields } } });
const rollout = (fields) => ({ ...manager(), rollout: fields });
const hook = (webhook) => ({ disruption: { before: { webhook } } });

describe("values come out in one form", () => {
  test.each([
    [
      manager({ namedPorts: [{ name: "customHTTP", port: "8080" }] }),
      manager({ namedPorts: [{ name: "customHTTP", port: 8080 }] }),
    ],
    [manager({ updatePolicy: { type: "proactive" } }), manager({ updatePolicy: { type: "PROACTIVE" } })],
    [autoscaler({ mode: "only-scale-out" }), autoscaler({ mode: "ONLY_SCALE_OUT" })],
    [autoscaler({ mode: false }), autoscaler({ mode: "OFF" })],
    [rollout({ onFailure: "PAUSE" }), rollout({ onFailure: "pause" })],
    [
      rollout({ steps: [{ canary: "2" }, { canary: "25 %" }, { approve: "yes" }] }),
      rollout({ steps: [{ canary: 2 }, { canary: "25%" }, { approve: true }] }),
    ],
    [{ management: { policies: ["*"] } }, { management: { policies: ["Observe", "Create", "Update", "Delete"] } }],
    [{ instances: { "db-0": null } }, { instances: { "db-0": {} } }],
    [
      { ...rollout(null), schedules: null, autoscaler: null },
      { ...rollout({}), schedules: [] },
    ],
    [manager({ targetSize: undefined }), manager()],
  ])("%j", (typed, clean) => {
    expect(specOf(typed)).toStrictEqual(clean);
  });

  test("zones may be bare", () => {
    const zones = [
      "us-central1-a",
      { zone: "https://www.googleapis.com/compute/v1/projects/shop/zones/us-central1-b" },
    ];

    expect(specOf(manager({ distributionPolicy: { zones } }), REGION).manager.distributionPolicy.zones).toEqual([
      { zone: zones[0] },
      zones[1],
    ]);
  });
});

describe("a clean value passes unchanged, with no default added", () => {
  test.each([
    {},
    manager({ targetSize: 0, targetStoppedSize: 0, targetPools: [], description: "" }),
    manager({
      instanceTemplate: "https://compute.googleapis.com/compute/beta/projects/123/global/instanceTemplates/v1",
    }),
    manager({ instanceTemplate: "projects/example.com:app/regions/us-central1/instanceTemplates/v1" }),
    manager({ autoHealingPolicies: [{ healthCheck: "global/httpHealthChecks/old", initialDelaySec: 0 }] }),
    autoscaler({ minNumReplicas: 0, coolDownPeriodSec: 0 }),
    { instances: { constructor: { preservedState: { metadata: { constructor: "a", toString: "b" } } } } },
    { management: { initOnly: ["manager.targetSize", "autoscaler.autoscalingPolicy.scalingSchedules.sale.disabled"] } },
    hook("http://127.0.0.1:8080/drain"),
  ])("%j", (spec) => {
    expect(specOf(spec)).toEqual(spec);
  });

  test.each(["p", "demo", "example.com:app"])("project %s", (project) => {
    const manifest = { ...group({}), metadata: { name: "web", project, location: REGION } };

    expect(parseManifest(manifest)).toEqual({ manifest });
  });
});

describe("a wrong value gets one problem that says how to fix it", () => {
  test.each([
    [manager({ targetSzie: 1 }), "spec.manager.targetSzie is not a field; did you mean targetSize?"],
    [manager({ target_size: 1 }), "did you mean targetSize? Drover uses the API's names"],
    [autoscaler({ min_replicas: 1 }), "did you mean minNumReplicas?"],
    [manager({ updatePolicy: { max_surge_fixed: 1 } }), "did you mean maxSurge.fixed?"],
    [manager({ updatePolicy: { minReadySec: 1 } }), "beta API, and Drover uses v1; use spec.disruption.minReady"],
    [autoscaler({ scale_down_control: {} }), "beta API, and Drover uses v1; use scaleInControl"],
    [{ colour: 1 }, "the fields here are manager, autoscaler,"],
    [manager({ updatePolicy: { minimalAction: "RESTRAT" } }), "did you mean RESTART?"],
    [manager({ targetSize: null }), "targetSize is empty, but it must be a whole number"],
    [manager({ targetSize: 1.5 }), "is 1.5, but it must be a whole number"],
    [manager({ targetSize: "" }), 'is "", but it must be a whole number'],
    [autoscaler({ cpuUtilization: { utilizationTarget: 60 } }), "such as 0.6 for 60%"],
    [{ autoscaler: { autoscalingPolicy: {} } }, "maxNumReplicas is missing"],
    [rollout({ deadline: 20 }), "is 20, which has no unit; write 20s, 20m or 20h"],
    [rollout({ steps: [{ canary: "150%" }] }), "up to 100%"],
    [rollout({ steps: [{ canary: "0%" }] }), "above 0%"],
    [rollout({ steps: [{ canary: 0 }] }), "1 or more"],
    [rollout({ steps: [{ canary: 1, bake: "1m" }] }), "exactly one of canary, bake and approve"],
    [rollout({ steps: [{ approve: false }] }), "remove the step"],
    [rollout({ checks: [{ name: "a", backendService: "b", interval: "5s" }] }), "a duration from 10s"],
    [manager({ instanceTemplate: "global/healthChecks/v1" }), "must be the name of an instance template"],
    [manager({ instanceTemplate: "projects/../global/instanceTemplates/v1" }), "must be the name of"],
    [manager({ instanceTemplate: "v1?alt=x" }), "must be the name of"],
    [hook("http://example.com/drain"), "must be an https URL"],
    [hook("http://localhost.example.com/"), "must be an https URL"],
    [{ instances: { "db.0": {} } }, 'spec.instances["db.0"] is not a valid VM name'],
    [{ instances: { a: { preservedState: { metadata: JSON.parse('{"__proto__": "x"}') } } } }, "is a reserved name"],
    [{ management: { initOnly: ["manager.targetsize"] } }, 'did you mean "manager.targetSize"?'],
    [{ management: { initOnly: ["rollout.steps"] } }, "start with manager or autoscaler"],
  ])("%j", (spec, message) => {
    expect(problemsOf(spec)).toEqual([expect.stringContaining(message)]);
  });

  test("a webhook's password is refused without being repeated", () => {
    const [problem] = problemsOf(hook("https://me:hunter2@example.com/"));

    expect(problem).toContain("user name or password");
    expect(problem).not.toContain("hunter2");
  });

  test("control characters and long values stay out of messages", () => {
    const nasty = `\u001b[2J\u009b\u202e${"x".repeat(400)}`;
    const schedules = [{ name: "a", start: nasty, timeZone: nasty, except: [nasty], duration: "1h", size: 0 }];
    const problems = problemsOf({ ...manager({ instanceTemplate: nasty, [nasty]: 1 }), schedules });

    expect(problems).toHaveLength(5);
    for (const problem of problems) expect(problem).not.toMatch(/\p{C}|x{100}/u);
  });
});

describe("every problem at once", () => {
  test("slips do not hide broken rules, and each problem keeps its own line", () => {
    const { problems } = validate(`${HEADER.replace("name: web", "name: Web")}  manager:
    instanceTemplate: v1
    targetSize: lots
    distributionPolicy: {targetShape: EVEN}
  rollout:
    steps:
      - canary: 50%
      - bake: 10
      - canary: 10%`);

    expect(problems.map((problem) => problem.split(" ", 3).join(" "))).toEqual([
      "web.yaml:3:12  metadata.name",
      "web.yaml:7:5  spec.manager.targetSize",
      "web.yaml:8:5  spec.manager.distributionPolicy",
      "web.yaml:12:9  spec.rollout.steps[1].bake",
      "web.yaml:13:9  spec.rollout.steps[2].canary",
    ]);
  });

  test.each([
    { manager: { instanceTemplat: "v1" } },
    { manager: 5, rollout: {} },
    rollout({ steps: [{ canary: "0%" }, { bake: "1m" }] }),
    rollout({ checks: [{ name: "a", promql: "up", max: "low" }] }),
    { schedules: [{ name: "a", start: "0 8 * * *", duration: 8, size: 1 }] },
    {
      ...manager({ targetSize: 1 }),
      autoscaler: {},
      schedules: [{ name: "a", start: "0 8 * * *", duration: "1h", min: 1 }],
    },
  ])("an unreadable field is not also called missing: %j", (spec) => {
    expect(problemsOf(spec)).toHaveLength(1);
  });
});
