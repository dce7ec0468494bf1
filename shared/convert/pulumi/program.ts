import { type Findings, type Source, within } from "../findings.ts";
import type { Defaults } from "../gather.ts";
import type { Part } from "../part.ts";
import { type Fields, fieldsOf, isFields, textOf, Unresolved } from "../values.ts";
import { Program } from "./expressions.ts";
import { pulumiKind, pulumiPart } from "./resource.ts";

export function isPulumiProgram(value: Fields): boolean {
  return value.apiVersion === undefined && (isFields(value.resources) || value.runtime !== undefined);
}

/** A `Pulumi.STACK.yaml`. */
export function isPulumiStackConfig(value: Fields): boolean {
  return value.apiVersion === undefined && !isPulumiProgram(value) && isFields(value.config);
}

export interface ProgramInput {
  source: Source;
  stackConfig: Fields;
  defaults: Defaults;
}

export function programParts(value: Fields, input: ProgramInput, findings: Findings): Part[] {
  if (!isFields(value.resources)) {
    findings.problem(input.source, "this Pulumi project holds no YAML resources; convert its pulumi stack export");
  }
  const program = new Program(value, input.stackConfig, input.defaults);
  return Object.entries(fieldsOf(value.resources)).flatMap(([label, item]) => {
    const resource = fieldsOf(item);
    const role = pulumiKind(resource.type)?.role;
    if (!role) {
      findings.skip(textOf(resource.type));
      return [];
    }
    if (resource.get) {
      findings.note(label, "skipped: the program only reads it");
      return [];
    }
    const source = within(input.source, ["resources", label], label);
    // An attached autoscaler is adopted whatever its name.
    const randomName = new Unresolved("is not set, so Pulumi makes one up. Convert pulumi stack export, or set it");
    const name = program.nameOf(resource) ?? (role === "autoscaler" ? undefined : randomName);
    const properties = { ...fieldsOf(program.evaluate(resource.properties)), name };
    const options = fieldsOf(program.evaluate(resource.options));
    const part = pulumiPart({ role, source, properties, options, fallback: program.placeOf(resource) }, findings);
    return [{ ...part, addsToSize: true }];
  });
}
