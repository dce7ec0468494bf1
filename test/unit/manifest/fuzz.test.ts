import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parse as parseYaml, stringify } from "yaml";
import { readDocuments } from "../../../shared/manifest/documents.ts";
import { parseGroupReference } from "../../../shared/manifest/group-reference.ts";
import { resourcePath } from "../../../shared/manifest/links.ts";
import { parseManifest } from "../../../shared/manifest/parse.ts";
import { formatProblem } from "../../../shared/manifest/problems.ts";
import { COMMAND_SCHEMAS } from "../../../shared/model/command-schemas.ts";
import { parseCommand } from "../../../shared/model/parse-command.ts";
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

const damagedManifest = fc
  .tuple(fc.constantFrom(...SAMPLES), fc.array(fc.tuple(fc.nat(), anyValue), { minLength: 1, maxLength: 4 }))
  .map(([text, edits]) => {
    const manifest = parseYaml(text);
    for (const [pick, value] of edits) {
      const paths = [...pathsIn(manifest)];
      const path = paths[pick % paths.length];
      path.slice(0, -1).reduce((parent, key) => parent[key], manifest)[path.at(-1)] = structuredClone(value);
    }
    return manifest;
  });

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
  const field = fc.constantFrom("id", "group", "manifest", "instances", "names", "template", "size", "wake", "for");
  const shaped = fc
    .tuple(fc.constantFrom(...Object.keys(COMMAND_SCHEMAS)), fc.dictionary(field, anyValue, { maxKeys: 3 }))
    .map(([type, fields]) => JSON.stringify({ type, group: "shop/us-central1/web", ...fields }));
  const apply = JSON.stringify({ type: "group.apply", manifest: group(manager()) });

  const property = fc.property(fc.oneof(shaped, damaged([apply]), fc.json(), fc.string({ unit: "binary" })), (text) => {
    const { command, problems } = parseCommand(text);
    if (command) {
      expect(parseCommand(JSON.stringify(command))).toEqual({ command });
    } else {
      expect(problems).not.toEqual([]);
      expectClear(problems.map(formatProblem));
    }
  });
  fc.assert(property, RUNS);
});

test("a link that is accepted makes a safe path in the right collection", { timeout: TIMEOUT }, () => {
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

  const property = fc.property(link, (text) => {
    const parts = Object.values(parseGroupReference(text) ?? {});
    for (const part of parts) expect(part).toMatch(/^[a-z0-9][-a-z0-9.:]*$/);

    const { manifest } = parseManifest(group(manager({ instanceTemplate: text }), "us-east1"));
    if (!manifest) return;
    expect(resourcePath("instanceTemplates", manifest.spec.manager.instanceTemplate, manifest.metadata)).toMatch(
      /^projects\/[a-z0-9][-a-z0-9.:]*\/(global|regions\/us-east1)\/instanceTemplates\/[-a-z0-9]+$/,
    );
  });
  fc.assert(property, { ...RUNS, numRuns: RUNS.numRuns * 10 });
});
