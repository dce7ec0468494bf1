import { type GroupId, groupKey } from "../group-id.ts";
import { formatProblem, printable } from "../problems.ts";
import type { LocatedProblem, SourceDocument } from "../read/documents.ts";
import { claimsOf, clashes, clashMessage } from "../rules/claims.ts";
import type { Manifest, Problem, Spec } from "../types.ts";
import { isFields } from "../values.ts";
import { parseManifest } from "./parse.ts";

type Defaults = Partial<Pick<GroupId, "project" | "location">>;

interface Valid<Parsed = Manifest> {
  manifest: Parsed;
  document: SourceDocument;
}

/** How to read one kind of manifest. */
interface Reading<Parsed> {
  noun: string;
  /** For the fields of `metadata` that a document leaves out. */
  defaults: Defaults;
  parse(value: unknown): { manifest: Parsed } | { problems: Problem[] };
  keyOf(manifest: Parsed): string;
}

/** Checks each document, then the rules across groups. Apply nothing unless `problems` is empty. */
export function validateDocuments(
  documents: SourceDocument[],
  { project, location }: Defaults = {},
): { manifests: Manifest[]; problems: LocatedProblem[] } {
  const { valid, problems } = eachValid(documents, {
    noun: "group",
    defaults: { project, location },
    parse: parseManifest,
    keyOf: ({ metadata }) => groupKey(metadata),
  });
  return { manifests: valid.map(({ manifest }) => manifest), problems: [...problems, ...sharedState(valid)] };
}

/** The documents that parse and repeat no other, and what is wrong with the rest. */
export function eachValid<Parsed>(
  documents: SourceDocument[],
  { noun, defaults, parse, keyOf }: Reading<Parsed>,
): { valid: Valid<Parsed>[]; problems: LocatedProblem[] } {
  const valid = new Map<string, Valid<Parsed>>();
  const problems: LocatedProblem[][] = [];
  for (const document of documents) {
    const parsed = parse(withDefaults(document.value, defaults));
    if ("problems" in parsed) {
      problems.push(parsed.problems.map((problem) => located(document, problem)).sort(byPosition));
      continue;
    }
    const key = keyOf(parsed.manifest);
    const first = valid.get(key);
    if (first) problems.push([repeated(document, first.document, noun, key)]);
    else valid.set(key, { manifest: parsed.manifest, document });
  }
  return { valid: [...valid.values()], problems: problems.flat() };
}

/** Where the documents break a further rule. Those that are not valid manifests are passed over. */
export function locatedBreaches(
  documents: SourceDocument[],
  { project, location }: Defaults,
  rule: (spec: Spec) => Problem[],
): LocatedProblem[] {
  return documents.flatMap((document) => {
    const parsed = parseManifest(withDefaults(document.value, { project, location }));
    return "manifest" in parsed ? rule(parsed.manifest.spec).map((problem) => located(document, problem)) : [];
  });
}

export function formatLocated(problem: LocatedProblem): string {
  return `${formatPlace(problem.file, problem.line)}:${problem.column}  ${formatProblem(problem)}`;
}

function formatPlace(file: string, line: number): string {
  return `${printable(file, 1024)}:${line}`;
}

function withDefaults(value: unknown, defaults: Defaults): unknown {
  if (!isFields(value) || !isFields(value.metadata)) return value;
  const { metadata } = value;
  const filled = Object.entries(defaults).filter(([field]) => metadata[field] === undefined);
  return { ...value, metadata: { ...metadata, ...Object.fromEntries(filled) } };
}

function located(document: SourceDocument, problem: Problem): LocatedProblem {
  return { ...problem, file: document.file, ...document.locate(problem.path) };
}

function byPosition(first: LocatedProblem, second: LocatedProblem): number {
  return first.line - second.line || first.column - second.column;
}

function repeated(document: SourceDocument, first: SourceDocument, noun: string, key: string): LocatedProblem {
  const path = ["metadata", "name"];
  const { file = first.file, line } = first.locate(path);
  const place = formatPlace(file, line);
  const message = `repeats the ${noun} ${key} from ${place}; keep one manifest for each ${noun}`;
  return located(document, { path, message });
}

function sharedState(groups: Valid[]): LocatedProblem[] {
  const claims = groups.flatMap(({ manifest: { spec, metadata }, document }) =>
    [...claimsOf(spec, metadata)]
      .filter((claim) => !claim.withinGroup)
      .map((claim) => ({ ...claim, metadata, document })),
  );
  return Array.from(clashes(claims), ([claim, earlier]) =>
    located(claim.document, {
      path: ["spec", ...claim.path],
      message: clashMessage(claim, `${earlier.vm} in ${groupKey(earlier.metadata)}`),
    }),
  );
}
