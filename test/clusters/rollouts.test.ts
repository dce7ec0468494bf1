// `npm test` plays one rollout of each cluster, and `npm run test:clusters` plays them all.

import { describe, expect, test } from "vitest";
import { MINUTE } from "../../shared/time/duration.ts";
import { describeUnless } from "../support/emulators.ts";
import { etcd } from "./etcd.ts";
import { patroni } from "./patroni.ts";
import { runTrial } from "./trial.ts";

const PLAYS_ALL = process.env.DROVER_CLUSTERS === "all";

describe.concurrent("a rollout of a real cluster", { timeout: 10 * MINUTE }, () => {
  for (const cluster of [patroni, etcd]) {
    const { members } = cluster;
    // The VM that would go first if nobody asked who leads.
    const [first] = members;
    const everyMemberRuns = (release) => members.map(() => release);

    describeUnless(cluster.missing, cluster.name, () => {
      test.each(PLAYS_ALL ? members : [first])("loses nothing and changes leader once, from %s", (firstLeader) =>
        runTrial({ cluster, firstLeader }, (outcome) => {
          expect(outcome).toMatchObject({
            lostWrites: [],
            leaderChanges: 1,
            leaders: [firstLeader, expect.not.stringMatching(firstLeader)],
            releases: everyMemberRuns("new"),
            phase: "Succeeded",
          });
          expect(outcome.fewestRunning).toBe(members.length - 1);
          expect(outcome.replaced.toSorted()).toEqual(members);
          expect(outcome.replaced.at(-1)).toBe(firstLeader);
        }),
      );
      if (!PLAYS_ALL) return;

      test("loses nothing when the leader is killed while another member is out", () =>
        runTrial({ cluster, firstLeader: first, fault: "leader is killed" }, (outcome) => {
          expect(outcome).toMatchObject({ lostWrites: [], releases: everyMemberRuns("new"), phase: "Succeeded" });
          expect(outcome.leaderChanges).toBeGreaterThan(0);
          expect(outcome.fewestRunning).toBeGreaterThanOrEqual(members.length - 2);
        }));

      test("loses nothing and keeps its leader when the new template never starts", () =>
        runTrial({ cluster, firstLeader: first, fault: "template never starts" }, (outcome) => {
          expect(outcome).toMatchObject({
            lostWrites: [],
            leaderChanges: 0,
            fewestRunning: members.length - 1,
            releases: everyMemberRuns("old"),
            phase: "RolledBack",
          });
          expect(new Set(outcome.replaced).size).toBe(1);
        }));
    });
  }

  if (!PLAYS_ALL) return;
  describeUnless(etcd.missing, "the measurements", () => {
    const recklessly = ({ spec: { manager, instances }, ...manifest }) => ({
      ...manifest,
      spec: {
        manager: { ...manager, statefulPolicy: undefined },
        instances,
        disruption: { maxUnavailable: "100%" },
        rollout: { steps: [{ canary: "100%" }] },
      },
    });

    test("show the damage when every member is replaced at once, and keeps no disk", () =>
      runTrial({ cluster: etcd, firstLeader: "etcd-0", edit: recklessly }, (outcome) => {
        expect(outcome.lostWrites).toContain(1);
        expect(outcome.failedWrites).toBeGreaterThan(0);
        expect(outcome.fewestRunning).toBe(0);
      }));
  });
});
