import { expect, test } from "vitest";
import { MINUTE } from "../../../shared/time/duration.ts";
import { replay } from "./simulate.ts";

// Shrunk histories of pipelines, each of which once broke an invariant.

const GROUP = "shop-prod/us-central1-a/app0";
const apiVersion = "drover/v1";

function setUp(manager, pipeline = {}) {
  const metadata = { name: "app0", project: "shop-prod", location: "us-central1-a", labels: { place: "0" } };
  const spec = { manager: { instanceTemplate: "good-0", ...manager } };
  const stages = [{ name: "all", selector: "place=0" }];
  const web = { metadata: { name: "web", project: "shop-prod" }, spec: { stages, ...pipeline } };
  return [
    { send: { type: "group.apply", manifest: { apiVersion, kind: "Group", metadata, spec } } },
    { send: { type: "pipeline.apply", manifest: { apiVersion, kind: "Pipeline", ...web } }, wait: 4 * MINUTE },
  ];
}

const release = (values, wait = 0) => ({ send: { type: "release.start", pipeline: "shop-prod/web", ...values }, wait });

test("a release goes back without the VMs that an earlier template had yet to reach", async () => {
  const moves = [
    ...setUp({ targetSize: 3 }),
    { send: { type: "rollout.start", group: GROUP, template: "good-6" } },
    release({ template: "sick-10" }),
  ];

  expect((await replay({ seed: 1, moves })).violation).toBeUndefined();
});

test("a group goes back past two releases, when the second was built on a bad first and neither was rolled back", async () => {
  const manager = {
    targetSize: 1,
    autoHealingPolicies: [{ healthCheck: "alive" }],
    updatePolicy: { type: "PROACTIVE" },
  };
  const moves = [
    ...setUp(manager, { onFailure: "stop" }),
    release({ template: "sick-5" }, 30 * MINUTE),
    release({ metadata: { build: "15" } }),
  ];

  expect((await replay({ seed: 1, moves })).violation).toBeUndefined();
});
