import { readFileSync } from "node:fs";
import { parse } from "yaml";
import type { CheckSpec } from "../../../shared/manifest/types.ts";

/** The checks that docs/checks.md gives under "Queries that work", by name. */
export function manualChecks(): Record<string, CheckSpec> {
  const page = readFileSync(new URL("../../../docs/checks.md", import.meta.url), "utf8");
  const [, yaml] = /^## Queries that work$.*?^```yaml\n(.*?)^```/ms.exec(page);
  return Object.fromEntries(parse(yaml).spec.rollout.checks.map((check) => [check.name, check]));
}
