import { type Findings, type Source, within } from "../findings.ts";
import type { Part } from "../part.ts";
import {
  asText,
  type Fields,
  fieldsOf,
  isFields,
  listOf,
  mapFields,
  textAt,
  textOf,
  Unresolved,
  valueAt,
} from "../values.ts";
import { pulumiKind, pulumiPart } from "./resource.ts";

/** Pulumi marks a secret with this key. */
const SIGNATURE = "4dabf18193072939515e22adb298388d";

export function isPulumiStack(value: Fields): boolean {
  return value.version !== undefined && isFields(value.deployment);
}

/** Reads `pulumi stack export`. A resource's inputs are what its program set, with references resolved. */
export function stackParts(stack: Fields, at: Source, findings: Findings): Part[] {
  return listOf(valueAt(stack, "deployment", "resources")).flatMap((item, index) => {
    const resource = fieldsOf(item);
    const type = textOf(resource.type) ?? "";
    const role = pulumiKind(type)?.role;
    const source = within(at, ["deployment", "resources", index], asText(resource.urn).split("::").at(-1));
    if (!role) {
      if (!type.startsWith("pulumi:")) findings.skip(type);
      return [];
    }
    if (resource.external || resource.delete) {
      findings.note(source.label, `skipped: the stack ${resource.delete ? "is deleting" : "only reads"} it`);
      return [];
    }
    const outputs = fieldsOf(plain(resource.outputs));
    const fallback = { project: textOf(outputs.project), location: textOf(outputs.zone) ?? textOf(outputs.region) };
    const customTimeouts = mapFields(fieldsOf(resource.customTimeouts), (seconds) =>
      seconds ? `${asText(seconds)}s` : undefined,
    );
    const properties = { name: outputs.name, ...fieldsOf(plain(resource.inputs)) };
    const part = pulumiPart({ role, source, properties, options: { ...resource, customTimeouts }, fallback }, findings);
    return [{ ...part, sizeMayBeStale: true }];
  });
}

/** Opens secrets, and drops Pulumi's own bookkeeping keys. */
function plain(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(plain);
  if (!isFields(value)) return value;
  if (value[SIGNATURE] === undefined) {
    return mapFields(value, (child, key) => (key === "__defaults" || key === "__meta" ? undefined : plain(child)));
  }
  try {
    return JSON.parse(textAt(value, "plaintext") ?? "");
  } catch {
    return new Unresolved("is an encrypted secret. Export the stack with --show-secrets");
  }
}
