import { describe, expect, test } from "vitest";
import { attempt, converted, link, PROJECT, planOf, problemOf, stateOf, ZONE } from "./support.ts";

const MANAGER = "google_compute_instance_group_manager.web";
const AUTOSCALER = "google_compute_autoscaler.web";
const web = (args = {}) => ({
  name: "web",
  zone: ZONE,
  version: [{ name: "", instance_template: link("global/instanceTemplates/v1"), target_size: [] }],
  ...args,
});
const scaler = (policy = {}, args = {}) => ({
  name: "web",
  zone: ZONE,
  target: link(`zones/${ZONE}/instanceGroupManagers/web`),
  autoscaling_policy: [{ min_replicas: 0, max_replicas: 9, ...policy }],
  ...args,
});
const configs = (...names) =>
  Object.fromEntries(
    names.map((name) => [`google_compute_per_instance_config.${name}`, { name, instance_group_manager: "web" }]),
  );

describe("a state", () => {
  test("zeros and empty strings that stand for unset are left out, and a real zero stays", () => {
    const update_policy = [
      {
        type: "PROACTIVE",
        most_disruptive_allowed_action: "",
        max_surge_fixed: 0,
        max_surge_percent: 20,
        max_unavailable_fixed: 0,
        max_unavailable_percent: 0,
        min_ready_sec: 0,
      },
    ];
    const metric = [{ name: "queue", target: 0, type: "", single_instance_assignment: 5, filter: "" }];
    const { spec, notes } = converted(
      stateOf({
        [MANAGER]: web({ description: "", target_pools: [], update_policy, wait_for_instances: false, status: [{}] }),
        [AUTOSCALER]: scaler({ metric, stabilization_period: 0, scale_in_control: [] }),
      }),
    );

    expect(spec).toEqual({
      manager: {
        instanceTemplate: "v1",
        updatePolicy: { type: "PROACTIVE", maxSurge: { percent: 20 }, maxUnavailable: { fixed: 0 } },
      },
      autoscaler: {
        autoscalingPolicy: {
          minNumReplicas: 0,
          maxNumReplicas: 9,
          customMetricUtilizations: [{ metric: "queue", singleInstanceAssignment: 5 }],
        },
      },
    });
    expect(notes).toBe("");
  });

  test("a zero that a person wrote is kept", () => {
    const { spec } = converted(planOf({ [MANAGER]: web(), [AUTOSCALER]: scaler({ stabilization_period: 0 }) }));
    expect(spec.autoscaler.autoscalingPolicy.stabilizationPeriodSec).toBe(0);
  });

  test("the size that an autoscaler chose is not pinned", () => {
    const { spec } = converted(stateOf({ [MANAGER]: web({ target_size: 7 }), [AUTOSCALER]: scaler() }));
    expect(spec.manager.targetSize).toBeUndefined();
  });

  test("a saved size may or may not count the configs, so the group keeps the size it has", () => {
    const { spec, notes } = converted(stateOf({ [MANAGER]: web({ target_size: 2 }), ...configs("a", "b") }));
    expect(spec.manager.targetSize).toBeUndefined();
    expect(notes).toMatch(/adds each per-instance config to the size/);
  });

  test("modules and instance keys give one removed block for each resource block", () => {
    const instance = (index, name) => ({
      mode: "managed",
      type: "google_compute_instance_group_manager",
      name: "this",
      index,
      values: web({ name }),
    });
    const child = {
      address: 'module.fleet["eu.west"].module.pool[0]',
      resources: [instance("a", "a"), instance("b", "b")],
    };
    const state = { format_version: "1.0", values: { root_module: { child_modules: [{ child_modules: [child] }] } } };
    const { manifests, removedBlocks } = converted(state);

    expect(manifests.map(({ metadata }) => metadata.name)).toEqual(["a", "b"]);
    expect(removedBlocks.match(/from = .*/g)).toEqual([
      "from = module.fleet.module.pool.google_compute_instance_group_manager.this",
    ]);
    expect(removedBlocks).toContain("destroy = false");
  });

  test("links shorten only when the short form means the same", () => {
    const version = [
      { instance_template: `${link("regions/us-central1/instanceTemplates/v1")}?uniqueId=42` },
      { instance_template: "projects/images/global/instanceTemplates/v2", target_size: [{ fixed: 1, percent: 0 }] },
    ];
    const all_instances_config = [{ metadata: { source: link("zones/us-central1-a/disks/d"), empty: "" } }];
    const { spec } = converted(stateOf({ [MANAGER]: web({ version, all_instances_config }) }));

    expect(spec.manager.versions).toEqual([
      { instanceTemplate: "regions/us-central1/instanceTemplates/v1" },
      { instanceTemplate: "projects/images/global/instanceTemplates/v2", targetSize: { fixed: 1 } },
    ]);
    expect(spec.manager.allInstancesConfig.properties.metadata).toEqual(all_instances_config[0].metadata);
  });

  test("a state from Terraform 0.11 is refused with the way out", () => {
    expect(problemOf({ version: 3, terraform_version: "0.11.14", modules: [] })).toMatch(/drover import/);
  });
});

describe("a plan", () => {
  test("new configs add to the size, as they would in Terraform", () => {
    const { spec, notes } = converted(planOf({ [MANAGER]: web({ target_size: 2 }), ...configs("a") }));
    expect(spec.manager.targetSize).toBe(3);
    expect(notes).toMatch(/targetSize is 3: 1 named and 2 unnamed/);
  });

  test("of a live group's values, a written zero is kept and a computed size is not", () => {
    const plan = planOf({ [MANAGER]: web({ target_size: 7, target_stopped_size: 0, target_suspended_size: 0 }) });
    plan.resource_changes[0].change.actions = ["update"];
    const resources = [{ address: MANAGER, expressions: { target_stopped_size: { constant_value: 0 } } }];
    const { spec } = converted({ ...plan, configuration: { root_module: { resources } } });
    expect(spec.manager).toEqual({ instanceTemplate: "v1", targetStoppedSize: 0 });
  });

  test("what the plan destroys is neither converted nor handed over", () => {
    const plan = planOf({ [MANAGER]: web(), [AUTOSCALER]: scaler() });
    plan.resource_changes[1].change = { actions: ["delete"], before: scaler(), after: null };
    const { spec, notes, removedBlocks } = converted(plan);

    expect(spec.autoscaler).toBeUndefined();
    expect(notes).toContain(`${AUTOSCALER}: skipped`);
    expect(removedBlocks).not.toContain(AUTOSCALER);
  });

  test.each([
    ["a local value", { references: ["local.template"] }, /does not show what local\.template holds/],
    ["a dynamic block", undefined, /dynamic block/],
    [
      "a generated name",
      { references: ["google_compute_instance_template.t.id"] },
      /template\.t, whose name is not known/,
    ],
  ])("a template behind %s is an error that says to convert the state", (_, instance_template, why) => {
    const plan = planOf({
      [MANAGER]: web({ version: [{}] }),
      "google_compute_instance_template.t": { name_prefix: "t-" },
    });
    plan.resource_changes[0].change.after_unknown = { version: [{ instance_template: true }] };
    const expressions = instance_template ? { version: [{ instance_template }] } : {};
    const problem = problemOf({
      ...plan,
      configuration: { root_module: { resources: [{ address: MANAGER, expressions }] } },
    });

    expect(problem).toMatch(why);
    expect(problem).toMatch(/version\.instance_template .* convert its state/);
  });
});

describe("older arguments", () => {
  const old = (args) => planOf({ [MANAGER]: { name: "web", zone: ZONE, instance_template: "v1", ...args } });

  test.each([
    ["NONE", { type: "OPPORTUNISTIC" }],
    ["RESTART", { type: "PROACTIVE", minimalAction: "RESTART" }],
    ["REPLACE", { type: "PROACTIVE", minimalAction: "REPLACE" }],
  ])("update_strategy %s becomes an update policy", (update_strategy, updatePolicy) => {
    expect(converted(old({ update_strategy })).spec.manager).toEqual({ instanceTemplate: "v1", updatePolicy });
  });

  test("min_ready_sec under a proactive policy becomes a paced rollout", () => {
    const rolling_update_policy = [{ type: "PROACTIVE", minimal_action: "REPLACE", min_ready_sec: 50 }];
    const { spec, notes } = converted(old({ update_strategy: "ROLLING_UPDATE", rolling_update_policy }));

    expect(spec).toMatchObject({ rollout: {}, disruption: { minReady: "50s" } });
    expect(notes).toMatch(/min_ready_sec became disruption.minReady/);
  });

  test("min_ready_sec never makes an opportunistic group roll", () => {
    const { spec } = converted(old({ update_policy: [{ type: "OPPORTUNISTIC", min_ready_sec: 50 }] }));
    expect(spec.rollout).toBeUndefined();
  });

  test("capitals in a port's name are kept, with a note for a new group", () => {
    const named_port = [{ name: "customHTTP", port: 80 }];
    expect(converted(old({ named_port })).notes).toContain("capitals in the port name customHTTP");
    expect(converted(old({ named_port })).spec.manager.namedPorts).toEqual(named_port);
  });

  test("scale_down_control is scaleInControl", () => {
    const scale_down_control = [{ max_scaled_down_replicas: [{ percent: 10, fixed: 0 }], time_window_sec: 300 }];
    const { spec } = converted(stateOf({ [MANAGER]: web(), [AUTOSCALER]: scaler({ scale_down_control }) }));
    expect(spec.autoscaler.autoscalingPolicy.scaleInControl).toEqual({
      maxScaledInReplicas: { percent: 10 },
      timeWindowSec: 300,
    });
  });

  test("the longest timeout covers the whole group", () => {
    const { spec, notes } = converted(
      planOf({
        [MANAGER]: web({ timeouts: { create: "15m", update: null, delete: "1h30m" } }),
        [AUTOSCALER]: scaler({}, { timeouts: { create: "40m" } }),
      }),
    );
    expect(spec.management.timeouts).toEqual({ create: "40m", delete: "1h30m" });
    expect(notes).toMatch(/different create timeouts/);
  });
});

describe("merging", () => {
  test("an autoscaler alone attaches to a group that stays with its owner", () => {
    const { manifests, notes } = converted(stateOf({ [AUTOSCALER]: scaler() }), {});
    expect(manifests[0].metadata).toEqual({ name: "web", project: PROJECT, location: ZONE });
    expect(Object.keys(manifests[0].spec)).toEqual(["autoscaler"]);
    expect(notes).toMatch(/stays with its present owner/);
  });

  test("groups of one name in two zones each get their own autoscaler", () => {
    const other = "us-central1-b";
    const { manifests } = converted(
      stateOf({
        [MANAGER]: web(),
        [`${MANAGER}b`]: web({ zone: other }),
        [AUTOSCALER]: scaler({}, { zone: other, target: "web" }),
      }),
    );
    expect(manifests.map(({ spec }) => spec.autoscaler !== undefined)).toEqual([false, true]);
  });

  test("fields and kinds that cannot be carried are named", () => {
    const { notes } = converted(
      stateOf({ [MANAGER]: web({ params: [{ resource_manager_tags: { a: "b" } }] }), "google_sql_database.db": {} }),
    );
    expect(notes).toContain(`${MANAGER}: params is not carried`);
    expect(notes).toContain("google_sql_database");
  });

  test("a missing project is one error for the group, and --project mends it", () => {
    const state = stateOf({ [MANAGER]: web(), ...configs("a", "b") });
    expect(problemOf(state, {})).toMatch(/pass --project/);
    expect(converted(state, { project: "other" }).manifests[0].metadata.project).toBe("other");
  });

  test("the rules of a manifest hold for what was converted", () => {
    const { problems } = attempt(stateOf({ [MANAGER]: web(), [AUTOSCALER]: scaler(), ...configs("a") }));
    expect(problems.join()).toMatch(/cannot scale a stateful group/);
  });
});
