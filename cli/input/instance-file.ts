import type { GroupKey } from "../../shared/manifest/group-id.ts";
import type { LocatedProblem, SourceDocument } from "../../shared/manifest/read/documents.ts";
import type { InstanceSpec, Problem } from "../../shared/manifest/types.ts";
import { isFields } from "../../shared/manifest/values.ts";
import { parseCommand } from "../../shared/model/parse-command.ts";
import type { Context } from "../context/context.ts";
import { InputError } from "../errors/errors.ts";
import { readInput, refuseProblems } from "./files.ts";

/** Configs by VM name, written as under `spec.instances`. With `names`, the input is one config for them all. */
export async function readConfigs(
  context: Context,
  paths: string[],
  group: GroupKey,
  names: string[],
): Promise<Map<string, InstanceSpec>> {
  const { documents, problems, origin } = await readInput(context, { file: paths });
  const configs = new Map<string, InstanceSpec>();
  for (const document of documents) {
    const { value } = document;
    if (isManifest(value)) {
      const advice = "Use drover apply, or give only what is under spec.instances.";
      throw new InputError(`${document.file} is a whole manifest. ${advice}`);
    }
    const instances = names.length > 0 ? Object.fromEntries(names.map((name) => [name, value])) : value;
    const parsed = parseCommand(JSON.stringify({ type: "instance.put", group, instances }));
    if ("problems" in parsed) {
      problems.push(...parsed.problems.map((problem) => located(document, problem, names.length > 0 ? 2 : 1)));
    } else if (parsed.command.type === "instance.put") {
      for (const [name, config] of Object.entries(parsed.command.instances)) {
        if (configs.has(name)) throw new InputError(`${document.file} has a second config for ${name}. Keep one.`);
        configs.set(name, config);
      }
    }
  }
  refuseProblems(problems);
  if (configs.size === 0) throw new InputError(`no configs found in ${origin}`);
  return configs;
}

function isManifest(value: unknown): boolean {
  return isFields(value) && "apiVersion" in value;
}

/** The document is `depth` keys down in the command that was checked. */
function located(document: SourceDocument, { path, message }: Problem, depth: number): LocatedProblem {
  return { file: document.file, ...document.locate(path.slice(depth)), path, message };
}
