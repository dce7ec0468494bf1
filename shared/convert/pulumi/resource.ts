import type { GroupId } from "../../manifest/group-id.ts";
import { familyPart } from "../family.ts";
import type { Findings, Source } from "../findings.ts";
import { type Kind, kindNamed, type Role } from "../kinds.ts";
import type { Part } from "../part.ts";
import { asText, type Fields, fieldsOf, isFields, listOf, mapFields } from "../values.ts";

/** `gcp:compute:Autoscaler`, or its long form `gcp:compute/autoscaler:Autoscaler`. */
export function pulumiKind(type: unknown): Kind | undefined {
  return kindNamed(/^gcp:compute(?:\/\w+)?:(\w+)$/.exec(asText(type))?.[1] ?? "");
}

export interface PulumiResource {
  role: Role;
  source: Source;
  properties: Fields;
  /** Resource options, with timeouts as durations. */
  options: Fields;
  fallback: Partial<GroupId>;
}

export function pulumiPart({ role, source, properties, options, fallback }: PulumiResource, findings: Findings): Part {
  const args: Fields = { ...properties, timeouts: options.customTimeouts };
  if (mayBeOn(options.retainOnDelete)) args.deletionPolicy = "ABANDON";
  if (mayBeOn(options.protect)) args.deletionPolicy = "PREVENT";

  let managedArgs: unknown = args;
  for (const path of listOf(options.ignoreChanges)) managedArgs = without(managedArgs, pathOf(asText(path)));
  return familyPart({ role, source, args, managedArgs: fieldsOf(managedArgs), observed: false, fallback }, findings);
}

/** A guard against deletion counts as on unless it is known to be off. */
function mayBeOn(option: unknown): boolean {
  return asText(option ?? false) !== "false";
}

/** Splits a property path such as `versions[0].name` or `["a.b"].id`. */
export function pathOf(text: string): string[] {
  return [...text.matchAll(/\["([^"]*)"\]|([^.[\]]+)/g)].map(([, quoted, bare]) => quoted ?? bare ?? "");
}

function without(value: unknown, [step, ...rest]: string[]): unknown {
  if (step === undefined) return undefined;
  const visit = (child: unknown, key: string | number): unknown =>
    step === "*" || step === asText(key) ? without(child, rest) : child;
  if (Array.isArray(value)) return value.map(visit).filter((item) => item !== undefined);
  return isFields(value) ? mapFields(value, visit) : value;
}
