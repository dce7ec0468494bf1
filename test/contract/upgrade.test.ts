import { beforeAll, describe, expect, test } from "vitest";
import { copy } from "../../sandbox/memory/copy.ts";
import { describeGroup, describeHistory } from "../../shared/decide/views/describe.ts";
import { outcomeOf } from "../../shared/decide/views/outcome.ts";
import { summarize } from "../../shared/model/summary.ts";
import { upgrade } from "../../shared/model/upgrade.ts";
import { lastRelease } from "../simulation/releases.ts";
import { simulate } from "../simulation/simulate.ts";
import { importLastRelease, missingHistory } from "../support/last-release.ts";
import { cause, deepFreeze, KEY, STEPS, V1, V2 } from "../support/stages.ts";

// Records as the first release wrote them. If a row fails, mend the migration and not the row's record.

const STATUS = {
  generation: 4,
  activity: "held",
  conditions: [],
  templatesInUse: { v1: 3 },
  warnings: [],
  instances: [],
};
const INTENT = { at: 1, changedIn: 1, spec: { manager: { instanceTemplate: "v2" } }, retired: [] };
const revision = (number, template, outcome, reason) => ({
  revision: number,
  template,
  startedAt: 1,
  outcome,
  ...cause(reason),
});

function format1(fields = {}) {
  const blank = {
    instances: {},
    disrupted: {},
    declined: {},
    asleep: [],
    borrowed: {},
    confirmed: {},
    attempts: {},
    ownOperations: [],
    events: [],
    eventCount: 0,
  };
  const revisions = [revision(1, V1, "Succeeded", "Succeeded"), revision(2, V2, "InProgress", "Starting")];
  const stable = { revision: 1, template: V1, versionName: "" };
  return deepFreeze({
    format: 1,
    group: KEY,
    generation: 4,
    intent: INTENT,
    status: STATUS,
    stable,
    revisions,
    ...blank,
    ...fields,
  });
}

const upgraded = (fields) => copy(upgrade(format1(fields)));

const STARTING = { phase: "Progressing", reason: "Starting", message: "starting on v2" };
const PROGRESS = { steps: STEPS, step: 0, checks: [], counts: { size: 3, wanted: 1, ready: 1 } };
const NEW = {
  revision: 2,
  template: V2,
  requestedAt: 1,
  ...STARTING,
  ...PROGRESS,
  bakedMs: 0,
  stalledMs: 0,
  mostReady: 0,
  canaries: {},
};
const begun = (phase, reason, fields = {}) => ({
  ...NEW,
  strategy: "proportional",
  begun: true,
  phase,
  ...cause(reason),
  ...fields,
});
const retreat = (phase, reason, fields = {}) => begun(phase, reason, { retreat: cause(reason), ...fields });
const standsAs = (state, kind) => ({ state, standing: { kind } });

const ROLLOUTS = [
  ["pending", NEW, { state: "pending" }],
  [
    "pending, and paused already",
    { ...NEW, hold: cause("PausedByUser") },
    { state: "pending", controls: { hold: cause("PausedByUser") } },
  ],
  ["pending over an unfinished one", { ...NEW, begun: true }, { state: "pending" }],
  ["direct", { ...NEW, strategy: "direct", steps: [] }, { state: "direct" }],
  ["moving", begun("Progressing", "Updating"), { ...standsAs("forward", "moving"), wait: { kind: "none" } }],
  [
    "baking",
    begun("Progressing", "Baking", { step: 1, baking: true, bakedMs: 60_000 }),
    { wait: { kind: "bake", bakedMs: 60_000, running: true } },
  ],
  [
    "beginning to bake",
    begun("Progressing", "Baking", { step: 1, baking: true }),
    { wait: { kind: "bake", bakedMs: 0, running: true } },
  ],
  [
    "at a gate",
    begun("AwaitingApproval", "AwaitingApproval", { step: 2, gateOpenedAt: 7 }),
    { ...standsAs("forward", "gate"), wait: { kind: "approval", openedAt: 7 } },
  ],
  [
    "just approved",
    begun("AwaitingApproval", "AwaitingApproval", { step: 3, approvedAt: 8 }),
    { wait: { kind: "none" }, approvedAt: 8 },
  ],
  [
    "paused at a gate",
    begun("Paused", "GroupPaused", { step: 2, gateOpenedAt: 7 }),
    { ...standsAs("forward", "paused"), wait: { kind: "approval" } },
  ],
  [
    "paused in a bake",
    begun("Paused", "PausedByUser", { step: 1, bakedMs: 9000, pinned: 1, hold: cause("PausedByUser") }),
    { ...standsAs("forward", "paused"), pinned: 1, wait: { bakedMs: 9000, running: false } },
  ],
  ["not permitted", begun("Paused", "NotPermitted"), standsAs("forward", "notPermitted")],
  ["frozen before it began", begun("Frozen", "Frozen", { begun: undefined }), standsAs("forward", "frozen")],
  [
    "asleep",
    begun("Asleep", "Asleep", { strategy: "ordered" }),
    { ...standsAs("forward", "asleep"), strategy: "ordered" },
  ],
  [
    "rolling back a failure",
    retreat("RollingBack", "CheckFailed"),
    { ...standsAs("returning", "moving"), rollback: { kind: "failure", ...cause("CheckFailed") } },
  ],
  [
    "aborted before it began",
    retreat("RollingBack", "Aborted", { begun: undefined, strategy: "direct" }),
    { state: "returning", strategy: "direct", rollback: { kind: "abort" } },
  ],
  [
    "an undo that no pass has seen",
    retreat("RollingBack", "Undone", { strategy: undefined, steps: [] }),
    { state: "returning", rollback: { kind: "undo" } },
  ],
  ["paused on its way back", retreat("Paused", "Aborted", cause("GroupPaused")), standsAs("returning", "paused")],
  ["asleep on its way back", retreat("Asleep", "Aborted", cause("Asleep")), standsAs("returning", "asleep")],
  [
    "stalled",
    retreat("Failed", "Aborted", cause("RollbackStalled")),
    { ...standsAs("returning", "stalled"), rollback: { reason: "Aborted" } },
  ],
  [
    "a release of the stable template",
    begun("Progressing", "Updating", { template: V1 }),
    standsAs("returning", "moving"),
  ],
  [
    "a success",
    begun("Succeeded", "Unverified", { step: 3, unverified: true }),
    { state: "ended", result: { kind: "success", ...cause("Unverified") } },
  ],
  ["rolled back", retreat("RolledBack", "Aborted"), { state: "ended", result: { kind: "abort" } }],
];

test.each(ROLLOUTS)("a rollout that was %s keeps its place", (_situation, rollout, expected) => {
  const { current, begun } = upgraded({ rollout }).rollouts;
  expect(current).toMatchObject(expected);
  expect(begun).toBe(current.state === "ended" ? undefined : rollout.begun);
});

test.each([
  [true, { kind: "any" }],
  [2, { kind: "count", count: 2 }],
  [["db-1"], { kind: "named", names: ["db-1"] }],
  [[], { kind: "named", names: [] }],
  [undefined, undefined],
])("the grant %j allows no more and no less", (mayShrink, grant) => {
  expect(upgraded({ intent: { ...INTENT, mayShrink } }).intent.mayShrink).toEqual(grant);
});

const UNFINISHED = { retired: ["preservedState.metadata.role"], mayDestroy: true };
const removal = "deleteInstance";

test.each([
  ["yet to be made", {}, { state: "pending" }, false],
  ["being changed", { ...UNFINISHED, joined: true }, { state: "pending", ...UNFINISHED }, true],
  ["in effect", { confirmed: true, joined: true }, { state: "inEffect" }, true],
  ["being removed", { removal, ...UNFINISHED, joined: true }, { state: "removing", removal, ...UNFINISHED }, true],
  ["removed", { removal, confirmed: true, joined: true }, { state: "removed", removal }, false],
])("an instance that was %s keeps its state", (_situation, flags, life, isOnRoster) => {
  const base = { at: 3, spec: { minimalAction: "RESTART" }, applied: "digest" };
  const { intent, live } = upgraded({ instances: { "db-0": { ...base, ...flags } } });
  expect(intent.instances).toEqual({ "db-0": { ...base, ...life } });
  expect(live.roster.names).toEqual(isOnRoster ? ["db-0"] : []);
});

test.each([
  ["the last apply", INTENT.at, "dropped"],
  ["a later command", INTENT.at + 1, "digest"],
])("an instance that %s removed is the manifest's only if that names it", (_situation, at, applied) => {
  const { intent } = upgraded({ instances: { "db-0": { at, spec: {}, applied: "digest", removal } } });
  expect(intent.instances["db-0"].applied).toBe(applied);
});

test.each([
  ["absent", undefined, undefined],
  ["in force", { at: 1, until: 9, min: 2 }, { at: 1, until: 9, min: 2 }],
  ["over", { at: 1, until: 0, undone: true }, { at: 1, until: 0, restored: true }],
])("an override that was %s stays so", (_situation, override, expected) => {
  expect(upgraded({ intent: { ...INTENT, override } }).intent.override).toEqual(expected);
});

test("a revision that was only patched in is still known as untried", () => {
  const revisions = [revision(1, V1, "Succeeded", "TemplateSet"), revision(2, V2, "Succeeded", "Succeeded")];
  expect(upgraded({ revisions }).rollouts.revisions).toEqual([{ ...revisions[0], strategy: "direct" }, revisions[1]]);
});

test("every field of a record has its place", () => {
  const intent = {
    ...INTENT,
    labels: { team: "shop" },
    mayDestroy: true,
    renamesVersions: true,
    templateAt: 2,
    pause: { at: 4, paused: true },
    deletion: { at: 5, orphan: false },
  };
  const restarts = { restart: { at: 6, pending: { "web-0": "boot" } }, restartAbortedIn: 2 };
  const calls = {
    action: { requestId: "id" },
    attempts: { call: { outcome: "failed" } },
    ownOperations: ["op"],
    readBackoff: { failures: 1, notBefore: 7 },
    secret: { digest: "secret" },
  };
  const vms = {
    creating: true,
    disrupted: { "web-0": { order: "stop" } },
    declined: { "web-1": { until: 8 } },
    asleep: ["web-2"],
    stopOrderedAt: 9,
  };
  const work = { progressAt: 10, awaited: "create" };
  const controls = { hold: cause("PausedByUser"), ignoreFreeze: true, forced: true };
  const deadline = { watchedAt: 11, stalledMs: 12, mostReady: 1, mostRunning: 2 };
  const kept = { steeredAt: 13, approvedAt: 14, settledAt: 15, pinned: 1, canaries: { "web-0": { restarts: 1 } } };
  const progress = { ...PROGRESS, checks: [{ name: "errors", failures: 1, measurements: [] }], unverified: false };
  const [POLICY, MODE] = ["manager.updatePolicy.type", "autoscaler.autoscalingPolicy.mode"];
  const old = format1({
    ...restarts,
    ...calls,
    ...vms,
    ...work,
    intent: { ...intent, sequence: 3 },
    rollout: begun("Paused", "PausedByUser", { ...controls, ...deadline, ...kept, ...progress }),
    confirmed: { exists: "a", autoscaled: "b", versions: "c", size: "d", [POLICY]: "e", [MODE]: "f" },
    borrowed: { size: 0, [POLICY]: null, [MODE]: "ON" },
    sizeReached: 3,
    events: [{ number: 6 }],
    eventCount: 6,
    dueAt: 16,
  });

  expect(copy(upgrade(old))).toMatchObject({
    group: KEY,
    generation: 4,
    dueAt: 16,
    intent: { ...intent, ...restarts, sequences: { "": { highest: 3 } } },
    calls,
    outbox: { events: [{ number: 6 }], count: 6 },
    live: {
      ...vms,
      exists: true,
      manager: { confirmed: { [POLICY]: "e" }, borrowed: { [POLICY]: null }, confirmedVersions: "c" },
      autoscaler: { confirmed: { [MODE]: "f" }, borrowed: { [MODE]: "ON" }, exists: true },
      size: { confirmed: "d", borrowed: 0 },
      roster: { highestCount: 3 },
    },
    rollouts: {
      stable: old.stable,
      revisions: old.revisions,
      current: { revision: 2, template: V2, requestedAt: 1, controls, deadline, progress, ...kept },
    },
    status: { ...STATUS, ...work },
  });
});

const missing = missingHistory();
const SEEDS = 12;
const PHASES = ["Progressing", "Succeeded", "RollingBack"];

describe.skipIf(missing)(
  `people are told what the last release told them${missing ? ` (skipped: ${missing})` : ""}`,
  () => {
    const today = { describeGroup, describeHistory, summarize, outcomeOf };
    let released: typeof today;
    beforeAll(async () => {
      released = await importLastRelease();
    });

    const ADDED = ["attention", "releaseFailed"];
    const withoutAdditions = (views) =>
      JSON.parse(JSON.stringify(views, (key, value) => (ADDED.includes(key) ? undefined : value)));

    // A correction: the release called a pause done although a later command had lifted it, and VMs could be moving.
    const LIFTED = {
      state: "superseded",
      reason: "Superseded",
      message: "a newer rollout command has taken its place",
    };
    function isLiftedPause({ rollout, status }, { type, accepted, generation }, { state }) {
      if (type !== "rollout.pause" || !accepted || state === "superseded" || status.generation < generation)
        return false;
      return !rollout.hold && !["Succeeded", "RolledBack"].includes(rollout.phase);
    }

    function expectSameViews(record, receipts) {
      const viewsBy = (code, saved) =>
        copy({
          group: code.describeGroup(saved),
          history: code.describeHistory(saved),
          summary: code.summarize(saved),
          outcomes: receipts.map((receipt) => code.outcomeOf(saved, receipt)),
        });
      const expected = viewsBy(released, record);
      expected.outcomes = expected.outcomes.map((outcome, index) =>
        isLiftedPause(record, receipts[index], outcome) ? LIFTED : outcome,
      );
      expected.summary.labels = upgrade(record).intent.labels ?? {};
      expect(withoutAdditions(viewsBy(today, upgrade(record)))).toEqual(expected);
    }

    test.each(ROLLOUTS)("of a rollout that was %s", (_situation, rollout) => {
      const types = ["group.apply", "rollout.start", "rollout.pause", "rollout.abort", "rollout.undo"];
      const receipts = types.map((type) => ({
        type,
        accepted: true,
        generation: 4,
        revision: 2,
        ...cause("Accepted"),
      }));
      expectSameViews(format1({ rollout }), receipts);
    });

    test(`of every record that it saves in ${SEEDS} seeds or more`, { timeout: 900_000 }, async () => {
      const release = await lastRelease();
      const phases = new Set();
      const lacksPhase = () => PHASES.some((phase) => !phases.has(phase));
      for (let seed = 1; seed <= SEEDS || (lacksPhase() && seed <= 10 * SEEDS); seed++) {
        const saves = [];
        const storeOn = (database) =>
          release.storeOn({
            ...database,
            write(document, expected, receipt) {
              const version = database.write(document, expected, receipt);
              if (version) saves.push({ record: deepFreeze(JSON.parse(document.json)), receipt });
              return version;
            },
          });
        await simulate({ seed, upgradeFrom: { ...release, storeOn } });

        const receipts = [];
        for (const { record, receipt } of saves) {
          if (receipt) receipts.push(receipt);
          expectSameViews(
            record,
            receipts.filter(({ group }) => group === record.group),
          );
          phases.add(record.rollout?.phase);
        }
      }
      expect([...phases]).toEqual(expect.arrayContaining(PHASES));
    });
  },
);
