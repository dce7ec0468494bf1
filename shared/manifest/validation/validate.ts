import { type GroupId, groupKey } from "../group-id.ts";
import { formatProblem, printable } from "../problems.ts";
import type { LocatedProblem, SourceDocument } from "../read/documents.ts";
import { claimsOf, clashes, clashMessage } from "../rules/claims.ts";
import type { Manifest, Problem, Spec } from "../types.ts";
import { isFields } from "../values.ts";
import { parseManifest } from "./parse.ts";

type Defaults = Partial<Pick<GroupId, "project" | "location">>;

interface Valid {
  manifest: Manifest;
  document: SourceDocument;
}

/** Checks each document, then the rules across groups. Apply nothing unless `problems` is empty. */
export function validateDocuments(
  documents: SourceDocument[],
  defaults: Defaults = {},
): { manifests: Manifest[]; problems: LocatedProblem[] } {
  const groups = new Map<string, Valid>();
  const problems: LocatedProblem[][] = [];

  for (const document of documents) {
    const parsed = parseManifest(withDefaults(document.value, defaults));
    if ("problems" in parsed) {
      problems.push(parsed.problems.map((problem) => located(document, problem)).sort(byPosition));
      continue;
    }
    const key = groupKey(parsed.manifest.metadata);
    const first = groups.get(key);
    if (first) problems.push([repeatedGroup(document, first)]);
    else groups.set(key, { manifest: parsed.manifest, document });
  }

  const valid = [...groups.values()];
  return { manifests: valid.map(({ manifest }) => manifest), problems: [...problems.flat(), ...sharedState(valid)] };
}

/** Where the documents break a further rule. Those that are not valid manifests are passed over. */
export function locatedBreaches(
  documents: SourceDocument[],
  defaults: Defaults,
  rule: (spec: Spec) => Problem[],
): LocatedProblem[] {
  return documents.flatMap((document) => {
    const parsed = parseManifest(withDefaults(document.value, defaults));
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
  const { project = defaults.project, location = defaults.location } = value.metadata;
  return { ...value, metadata: { ...value.metadata, project, location } };
}

function located(document: SourceDocument, problem: Problem): LocatedProblem {
  return { ...problem, file: document.file, ...document.locate(problem.path) };
}

function byPosition(first: LocatedProblem, second: LocatedProblem): number {
  return first.line - second.line || first.column - second.column;
}

function repeatedGroup(document: SourceDocument, first: Valid): LocatedProblem {
  const path = ["metadata", "name"];
  const place = formatPlace(first.document.file, first.document.locate(path).line);
  const message = `repeats the group ${groupKey(first.manifest.metadata)} from ${place}; keep one manifest for each group`;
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
