import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { matchesAnyPattern } from "../../../shared/manifest/group-pattern.ts";
import { drover } from "../../support/cli.ts";

const EXAMPLE = readFileSync("examples/pipeline/pipeline.yaml", "utf8");
const validate = (stdin, flags = "") => drover(`validate -f - ${flags}`, { stdin });

test.each([
  ["a repeated stage", ["name: first", "name: staging"], '<stdin>:9:8  spec.stages[1].name repeats "staging"'],
  [
    "a selector that does not parse",
    ["env=prod", "env in (prod)"],
    'spec.stages[2].selector has "env in (prod)", but each term',
  ],
  ["an empty selector", ['"app=api,env=prod"', '""'], 'spec.stages[2].selector has "", but each term'],
  [
    "a group outside members",
    ["  stages:", "  members: [shop-dev/*/*]\n  stages:"],
    "which no pattern in spec.members allows",
  ],
  ["a short group name", ["shop-prod/europe-west1/api-eu", "api-eu"], "it must be project/location/name"],
  [
    "both a selector and groups",
    ["name: first,", "name: first, selector: a,"],
    "has selector and groups; keep only one",
  ],
  ["a soak with no unit", ["soak: 15m", "soak: 15"], "which has no unit"],
  ["no parallelism", ["maxParallel: 2", "maxParallel: 0"], "a number of groups, 1 or more"],
  ["a misspelt field", ["maxParallel", "maxParalel"], "maxParallel"],
  ["a misspelt kind", ["kind: Pipeline", "kind: Pipline"], 'kind is "Pipline", but it must be Pipeline'],
  ["the same pipeline twice", [/$/, `---\n${EXAMPLE}`], "repeats the pipeline shop-prod/api"],
])("%s is refused, with its place", async (_name, [from, to], words) => {
  expect(await validate(EXAMPLE.replace(from, to))).toMatchObject({ code: 2, stderr: expect.stringContaining(words) });
});

test("--project completes a pipeline, and --location leaves it alone", async () => {
  const { json } = await validate(
    EXAMPLE.replace(", project: shop-prod", ""),
    "--project shop-eu --location us-east1 -o json",
  );

  expect(json()).toEqual({ valid: true, groups: [], pipelines: ["shop-eu/api"] });
});

test("too many stages are refused before they are compared", async () => {
  const stages = Array.from({ length: 9000 }, () => ({ name: "same", selector: "a" }));
  const manifest = {
    apiVersion: "drover/v1",
    kind: "Pipeline",
    metadata: { name: "a", project: "b" },
    spec: { stages },
  };

  expect((await validate(manifest)).stderr).toMatch(/^error: 1 problem.*has 9,000 stages; the limit is 50/s);
});

test.each([
  ["shop-prod/*/*", true],
  ["*-prod/us-*/w*b*", true],
  ["shop-prod/us-central1/web", false],
  ["shop/*/*", false],
  ["*/*/web-*-1", false],
  [`*/*/${"*w".repeat(30)}x`, false],
])("the pattern %s", (pattern, matches) => {
  expect(matchesAnyPattern("shop-prod/us-central1/web-1", [pattern])).toBe(matches);
});
