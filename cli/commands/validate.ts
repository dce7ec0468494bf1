import { groupKey } from "../../shared/manifest/group-id.ts";
import { pipelineKey } from "../../shared/manifest/pipeline/key.ts";
import { formatProblem, under } from "../../shared/manifest/problems.ts";
import { computeFindings } from "../../shared/manifest/rules/compute.ts";
import { blindChecks, endlessWindows, exceptedHolidays } from "../../shared/manifest/rules/pitfalls.ts";
import type { Context } from "../context/context.ts";
import { EXIT, type ExitCode } from "../errors/errors.ts";
import type { FileOptions } from "../input/files.ts";
import { loadManifests } from "../input/manifests.ts";
import { unparsableQueries } from "../input/unparsable-queries.ts";

export async function validate(context: Context, options: FileOptions): Promise<ExitCode> {
  const { manifests, pipelines: ofPipelines } = await loadManifests(context, options, endlessWindows);
  for (const { metadata, spec } of manifests) {
    for (const problem of [...(await unparsableQueries(spec)), ...blindChecks(spec), ...exceptedHolidays(spec)]) {
      context.output.note(`warning: ${groupKey(metadata)}: ${formatProblem(problem)}`, "yellow");
    }
    for (const problem of under(["spec"], computeFindings(spec, metadata))) {
      const caveat = "plan and apply refuse this unless the group already has it";
      context.output.note(`warning: ${groupKey(metadata)}: ${formatProblem(problem)} (${caveat})`, "yellow");
    }
  }
  const groups = manifests.map((manifest) => groupKey(manifest.metadata));
  const pipelines = ofPipelines.length > 0 ? ofPipelines.map(({ metadata }) => pipelineKey(metadata)) : undefined;
  context.output.result({ valid: true, groups, pipelines }, (result, style) => {
    const names = [...result.groups, ...(result.pipelines ?? []).map((pipeline) => `pipeline/${pipeline}`)];
    return names.map((name) => `${name} is ${style.green("valid")}`).join("\n");
  });
  return EXIT.ok;
}
