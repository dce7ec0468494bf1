import { groupKey } from "../../shared/manifest/group-id.ts";
import type { Context } from "../context.ts";
import { EXIT, type ExitCode } from "../errors.ts";
import { loadManifests } from "../manifests.ts";

export async function validate(context: Context, options: { file: string[] }): Promise<ExitCode> {
  const manifests = await loadManifests(context, options.file);
  const groups = manifests.map((manifest) => groupKey(manifest.metadata));
  context.output.result({ valid: true, groups }, (result, style) =>
    result.groups.map((group) => `${group} is ${style.green("valid")}`).join("\n"),
  );
  return EXIT.ok;
}
