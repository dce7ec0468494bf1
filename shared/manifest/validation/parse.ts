import type { GroupId } from "../group-id.ts";
import { LOCATION } from "../names.ts";
import { type Path, under } from "../problems.ts";
import { ruleProblems, specFindings } from "../rules/all.ts";
import type { Finding } from "../rules/finding.ts";
import { checkSchema } from "../schema/check.ts";
import { manifestSchema, specSchema } from "../schema/manifest.ts";
import { salvage } from "../schema/salvage.ts";
import type { Manifest, Problem } from "../types.ts";
import { meantField } from "../unknown-field.ts";
import { valueAt } from "../values.ts";

/** Checks the schema and the rules, and reports every problem at once. */
export function parseManifest(value: unknown): { manifest: Manifest } | { problems: Problem[] } {
  const checked = checkSchema(manifestSchema, value);
  if ("problems" in checked) {
    // A problem of the whole says that it is too large, or has too many problems, to look further.
    const isFull = checked.problems.some(({ path }) => path.length === 0);
    return { problems: [...checked.problems, ...(isFull ? [] : problemsInValidParts(value))] };
  }
  const problems = ruleProblems(checked.value);
  return problems.length > 0 ? { problems } : { manifest: checked.value };
}

function problemsInValidParts(manifest: unknown): Problem[] {
  const salvaged = salvage(specSchema, valueAt(manifest, ["spec"]));
  if (!salvaged) return [];
  const { value: spec, removed, typedPath } = salvaged;
  const wasTyped = (absent: Path) => removed.some((path) => mayBeTheSame(path, absent));
  const stands = ({ absent = [] }: Finding) => !absent.map(typedPath).some(wasTyped);

  const findings = specFindings(spec, readableId(manifest)).filter(stands);
  return under(
    ["spec"],
    findings.map(({ path, message }) => ({ path: typedPath(path), message })),
  );
}

/** Whether one path lies within the other, allowing for a misspelt last field. */
function mayBeTheSame(removed: Path, absent: Path): boolean {
  return absent.slice(0, removed.length).every((part, index) => {
    const typed = removed[index];
    if (typed === part) return true;
    const isLastField = index === removed.length - 1 && typeof typed === "string" && typeof part === "string";
    return isLastField && meantField(typed, [part]) !== undefined;
  });
}

/** An unreadable location comes out empty, and the rules that depend on it stand aside. */
function readableId(manifest: unknown): GroupId {
  const [project = "", location = "", name = ""] = ["project", "location", "name"].map((field) => {
    const typed = valueAt(manifest, ["metadata", field]);
    return typeof typed === "string" ? typed : "";
  });
  return { project, location: LOCATION.test(location) ? location : "", name };
}
