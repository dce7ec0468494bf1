import type { Problem, Spec } from "../../shared/manifest/types.ts";

/** For warnings only: the server has the last word, and may know a dialect that this grammar does not. */
export async function unparsableQueries({ rollout }: Spec): Promise<Problem[]> {
  const problems: Problem[] = [];
  for (const [index, { promql }] of (rollout?.checks ?? []).entries()) {
    if (promql === undefined) continue;
    const { promqlFault } = await import("./promql-syntax.ts");
    const fault = promqlFault(promql);
    if (fault)
      problems.push({ path: ["spec", "rollout", "checks", index, "promql"], message: `does not parse: ${fault}` });
  }
  return problems;
}
