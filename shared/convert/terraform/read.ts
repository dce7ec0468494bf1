import { familyPart } from "../family.ts";
import type { Findings, Source } from "../findings.ts";
import type { Role } from "../kinds.ts";
import type { Part } from "../part.ts";
import type { Fields } from "../values.ts";
import { Configuration } from "./configuration.ts";
import { callsTo, resourcesIn, type TerraformResource } from "./resources.ts";
import { plannedArguments } from "./unknowns.ts";

/** Reads `show -json` of a plan or a state, or a state file. */
export function terraformParts(value: Fields, source: Source, findings: Findings): Part[] {
  if (Array.isArray(value.modules)) {
    findings.problem(source, "this state is from Terraform 0.11 or earlier; upgrade it, or use drover import");
    return [];
  }
  const resources = resourcesIn(value, source);
  const configuration = new Configuration(value, resources.filter(isKept));
  return resources.flatMap((resource) => {
    const role = resource.kind?.role;
    if (!role || resource.name.startsWith("data.")) {
      findings.skip(resource.name.slice(0, resource.name.lastIndexOf(".")));
      return [];
    }
    if (isKept(resource)) return [partOf(role, resource, configuration, findings)];
    findings.note(resource.source.label, "skipped: the plan removes it");
    return [];
  });
}

function isKept({ actions }: TerraformResource): boolean {
  return !actions?.every((action) => action === "delete" || action === "forget");
}

function partOf(role: Role, resource: TerraformResource, configuration: Configuration, findings: Findings): Part {
  const { source, actions } = resource;
  const args = actions ? plannedArguments({ resource, configuration, findings }) : resource.values;
  const observed = !actions?.includes("create");
  const isWritten = (path: string): boolean => configuration.sets(resource, path);
  const fallback = configuration.placeOf(resource);
  const part = familyPart({ role, source, args, observed, isWritten, fallback }, findings);
  return {
    ...part,
    terraformAddress: [...callsTo(resource.module).map((call) => `module.${call.name}`), resource.name].join("."),
    sizeMayBeStale: actions === undefined,
    addsToSize: actions?.every((action) => action === "create"),
  };
}

/** Makes Terraform forget the converted resources and destroy nothing. A block covers every instance of its address. */
export function removedBlocks(parts: Part[]): string | undefined {
  const addresses = [...new Set(parts.flatMap((part) => part.terraformAddress ?? []))];
  const blocks = addresses.map((from) => `removed {\n  from = ${from}\n  lifecycle {\n    destroy = false\n  }\n}\n`);
  return blocks.length > 0 ? blocks.join("\n") : undefined;
}
