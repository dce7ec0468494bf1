import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parse as parseYaml, stringify } from "yaml";
import { parseGroupReference } from "../../../shared/manifest/group-reference.ts";
import { resourcePath } from "../../../shared/manifest/links.ts";
import { formatProblem } from "../../../shared/manifest/problems.ts";
import { readDocuments } from "../../../shared/manifest/read/documents.ts";
import { parseManifest } from "../../../shared/manifest/validation/parse.ts";
import { COMMAND_SCHEMAS } from "../../../shared/model/command-schemas.ts";
import { parseCommand } from "../../../shared/model/parse-command.ts";
import { PIPELINE, pipeline, STAGES } from "../../support/pipelines.ts";
import { group, manager, validate } from "./support.ts";

const RUNS = { seed: 20261225, numRuns: Number(process.env.DROVER_FUZZ_RUNS ?? 150) };
const TIMEOUT = 600_000;

const page = readFileSync(new URL("../../../docs/manifest.md", import.meta.url), "utf8");
const SAMPLES = Array.from(page.matchAll(/```yaml\n([\s\S]*?)```/g), ([, text]) => text);

function* pathsIn(value, path = []) {
  if (path.length > 0) yield path;
  if (typeof value !== "object" || value === null) return;
  for (const [key, child] of Object.entries(value)) yield* pathsIn(child, [...path, key]);
}

const anyValue = fc.oneof(
  fc.jsonValue({ maxDepth: 2, stringUnit: "binary" }),
  fc.constantFrom(undefined, null, 0, 1, "10%", "1h", "v1", [], {}, [null], JSON.parse('{"__proto__": 1}')),
);

const withPartsReplaced = (samples) =>
  fc
    .tuple(fc.constantFrom(...samples), fc.array(fc.tuple(fc.nat(), anyValue), { minLength: 1, maxLength: 4 }))
    .map(([sample, edits]) => {
      const whole = structuredClone(sample);
      for (const [pick, value] of edits) {
        const paths = [...pathsIn(whole)];
        const path = paths[pick % paths.length];
        path.slice(0, -1).reduce((parent, key) => parent[key], whole)[path.at(-1)] = structuredClone(value);
      }
      return whole;
    });

const damagedManifest = withPartsReplaced(SAMPLES.map((text) => parseYaml(text)));

const WEB = { group: "shop/us-central1/web" };
const ROLLOUT = { ...WEB, rollout: 2 };
const COMMANDS = Object.entries({
  "group.apply": { manifest: group(manager()), allowDestroy: true, sequence: 7 },
  "group.delete": { ...WEB, allowDestroy: true, orphan: false },
  "group.pause": WEB,
  "group.resume": { ...WEB, revert: true },
  "instance.put": { ...WEB, instances: { a: { preservedState: { metadata: { role: "x" } } } }, allowDestroy: true },
  "instance.edit": { ...WEB, instances: { a: { preservedState: { metadata: { role: "x", old: null } } } } },
  "instance.remove": { ...WEB, names: ["a"], onRemove: "deleteInstance", allowDestroy: true },
  "instance.restart": { ...WEB, names: ["a", "b"] },
  "instance.replace": { ...WEB, names: ["a"] },
  "rollout.start": { ...WEB, template: "v2", sequence: 7, ignoreFreeze: true },
  "rollout.promote": { ...ROLLOUT, full: false, step: 2 },
  "rollout.pause": ROLLOUT,
  "rollout.resume": ROLLOUT,
  "rollout.abort": ROLLOUT,
  "rollout.retry": ROLLOUT,
  "rollout.undo": { ...ROLLOUT, toRevision: 1 },
  "rollout.restart": WEB,
  "schedule.override": { ...WEB, min: 3, for: "2h" },
  "schedule.clear": WEB,
  "pipeline.apply": { manifest: pipeline(STAGES), sequence: 7 },
  "pipeline.delete": { pipeline: PIPELINE },
  "release.start": { pipeline: PIPELINE, image: "web-105", replace: true, by: "ci", note: "build 7" },
  "release.promote": { pipeline: PIPELINE, release: 3, stage: "prod" },
  ...Object.fromEntries(
    ["pause", "resume", "abort", "undo"].map((verb) => [`release.${verb}`, { pipeline: PIPELINE }]),
  ),
  tick: {},
}).map(([type, fields]) => ({ type, id: "build-7", ...fields }));

const MARKS = [..."{}[]:,-?*&!|>'\"#%\t\n \\\u001b\u2028", "<<: ", "&a ", "*a", "---\n", "? ", "!!set ", "!!binary "];

const damaged = (texts) =>
  fc
    .tuple(
      fc.constantFrom(...texts),
      fc.array(fc.tuple(fc.nat(), fc.nat(8), fc.constantFrom(...MARKS)), { maxLength: 5 }),
    )
    .map(([original, edits]) =>
      edits.reduce((text, [at, cut, mark]) => {
        const start = at % text.length;
        return text.slice(0, start) + mark + text.slice(start + cut);
      }, original),
    );

function expectClear(messages) {
  for (const message of messages) {
    expect(message).not.toMatch(/\p{Cc}|undefined|\[object|Invalid input/u);
    expect(message.length).toBeLessThan(1000);
  }
}

test("the samples in the manual are valid", () => {
  expect(SAMPLES.length).toBeGreaterThan(1);
  expect(validate(SAMPLES.join("---\n")).problems).toEqual([]);
});

test("a damaged manifest gives clear problems, or a result that passes again unchanged", { timeout: TIMEOUT }, () => {
  const property = fc.property(damagedManifest, (typed) => {
    const { manifest, problems } = parseManifest(typed);
    if (manifest) {
      expect(parseCommand(JSON.stringify({ type: "group.apply", manifest })).command.manifest).toEqual(manifest);
      expect(validate(stringify(manifest)).manifests).toEqual([manifest]);
    } else {
      expect(problems).not.toEqual([]);
      expectClear(problems.map(formatProblem));
    }
  });
  fc.assert(property, RUNS);
});

test("any text gives manifests or clear, placed problems", { timeout: TIMEOUT }, () => {
  const json = SAMPLES.map((text) => JSON.stringify(parseYaml(text), null, 1));
  const property = fc.property(fc.oneof(damaged([...SAMPLES, ...json]), fc.string({ unit: "binary" })), (text) => {
    const { problems } = validate(text);
    expectClear(problems);
    for (const problem of problems) expect(problem).toMatch(/^web.yaml:[1-9]\d*:[1-9]\d* {2}\S/);
  });
  fc.assert(property, RUNS);
});

test("the reader agrees with the libraries on plain data", { timeout: TIMEOUT }, () => {
  const property = fc.property(fc.json(), (json) => {
    fc.pre(!/"(name|id|description|metadata|labels|<<)"/.test(json));
    const value = { data: JSON.parse(json) };
    expect(readDocuments(`{"data": ${json}}`, "a").documents[0].value).toEqual(value);
    expect(readDocuments(stringify(value), "a").documents[0].value).toEqual(parseYaml(stringify(value)));
  });
  fc.assert(property, RUNS);
});

test("any message gives a command or clear problems", { timeout: TIMEOUT }, () => {
  const shaped = withPartsReplaced(COMMANDS).map((command) => JSON.stringify(command));
  const mistyped = damaged(COMMANDS.map((command) => JSON.stringify(command)));
  const accepted = new Set();

  const property = fc.property(fc.oneof(shaped, mistyped, fc.json(), fc.string({ unit: "binary" })), (text) => {
    const { command, problems } = parseCommand(text);
    if (command) {
      accepted.add(command.type);
      expect(parseCommand(JSON.stringify(command))).toEqual({ command });
    } else {
      expect(problems).not.toEqual([]);
      expectClear(problems.map(formatProblem));
    }
  });
  fc.assert(property, { ...RUNS, numRuns: RUNS.numRuns * 20 });

  expect(accepted).toEqual(new Set(Object.keys(COMMAND_SCHEMAS)));
});

test("a link gives a clear problem, or a safe path in the right collection", { timeout: TIMEOUT }, () => {
  const link = fc
    .tuple(
      fc.constantFrom("", "/", "//h/", "https://h/compute/v1/", "https://projects/", "../"),
      fc.constantFrom(
        "",
        "p/",
        "projects/p/",
        "projects/../",
        "projects/a.b:c/",
        "global/",
        "projects/",
        "projects/zones/",
      ),
      fc.constantFrom("", "global/", "regions/us-east1/", "zones/us-east1-b/", "regions/%2e/"),
      fc.constantFrom("", "instanceTemplates/", "instanceGroupManagers/", "projects/"),
      fc.oneof(fc.constantFrom("a", "projects", "global", "..", "a?b", "a#b", "a/b"), fc.string()),
    )
    .map((parts) => parts.join(""));

  const valid = [
    "https://www.googleapis.com/compute/v1/projects/shop/global/instanceTemplates/web-v1",
    "projects/shop/regions/us-east1/instanceTemplates/web-v1",
    "projects/shop/zones/us-east1-b/instanceGroupManagers/web",
  ];
  const withOnePartReplaced = fc
    .tuple(fc.constantFrom(...valid), fc.nat(), fc.oneof(fc.stringMatching(/^[a-z][-a-z0-9.%?]{0,8}$/), fc.string()))
    .map(([text, pick, part]) => text.split("/").map((old, index, all) => (index === pick % all.length ? part : old)))
    .map((parts) => parts.join("/"));
  const accepted = new Set();

  const property = fc.property(fc.oneof(link, withOnePartReplaced), (text) => {
    const parts = Object.values(parseGroupReference(text) ?? {});
    for (const part of parts) expect(part).toMatch(/^[a-z0-9][-a-z0-9.:]*$/);

    const { manifest, problems } = parseManifest(group(manager({ instanceTemplate: text }), "us-east1"));
    if (!manifest) {
      expect(problems.map(formatProblem)).toEqual([expect.stringContaining("spec.manager.instanceTemplate")]);
      expectClear(problems.map(formatProblem));
      return;
    }
    accepted.add(text);
    expect(resourcePath("instanceTemplates", manifest.spec.manager.instanceTemplate, manifest.metadata)).toMatch(
      /^projects\/[a-z0-9][-a-z0-9.:]*\/(global|regions\/us-east1)\/instanceTemplates\/[-a-z0-9]+$/,
    );
  });
  fc.assert(property, { ...RUNS, numRuns: RUNS.numRuns * 10 });

  expect(accepted.size).toBeGreaterThan(30);
});
