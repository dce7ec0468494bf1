import type { GroupId } from "../manifest/group-id.ts";
import type { RemovalMode } from "../manifest/types.ts";
import { sameJson } from "../model/digest.ts";
import { FAMILY_FIELDS } from "./family-fields.ts";
import type { Findings, Source } from "./findings.ts";
import { placeIn, type Role } from "./kinds.ts";
import { ALL_POLICIES, groupOf, type Part, readFields, readingOf, WITHOUT_DELETE } from "./part.ts";
import type { Reading } from "./table.ts";
import {
  asText,
  type Fields,
  fieldsOf,
  isFields,
  isUserMap,
  listOf,
  textAt,
  textOf,
  withoutUndefined,
} from "./values.ts";

/** A resource of the Google provider, as Terraform, Crossplane or Pulumi holds it, with its references resolved. */
export interface FamilyResource {
  role: Role;
  source: Source;
  args: Fields;
  /** The arguments that the tool keeps up after creation, if not all of them. */
  managedArgs?: Fields;
  observed: boolean;
  /** Of an observed resource: whether its configuration sets the argument at this dotted path. */
  isWritten?(path: string): boolean;
  /** The provider's defaults. */
  fallback?: Partial<GroupId>;
}

export function familyPart(resource: FamilyResource, findings: Findings): Part {
  const { role, source, observed } = resource;
  const reading = readingOf(source, findings, (path) => observed && !resource.isWritten?.(path));
  const { body, tool } = readFields(resource.args, FAMILY_FIELDS[role], reading);
  const group = groupOf(role, tool, resource.fallback ?? {});
  const ownLocation = placeIn(textOf(tool.location)).name ?? resource.fallback?.location;
  if (ownLocation && group.location !== ownLocation) {
    reading.note(`it is in ${ownLocation}, but its group is in ${group.location}; the manifest follows the group`);
  }
  if (!observed) noteCapitals(body.namedPorts, reading);
  return {
    role,
    source,
    observed,
    group,
    name: textOf(tool.name),
    body: withoutUndefined({
      ...body,
      updatePolicy: withStrategy(body.updatePolicy, textOf(tool.updateStrategy), reading),
      onRemove: removalMode(tool),
    }),
    policies: mayDelete(textOf(tool.deletionPolicy), reading) ? ALL_POLICIES : WITHOUT_DELETE,
    timeouts: fieldsOf(tool.timeouts),
    initOnly: initOnlyOf(resource, body, reading),
  };
}

/** Backend services refer to a port by its name, so it is not changed here. */
function noteCapitals(namedPorts: unknown, reading: Reading): void {
  for (const name of listOf(namedPorts).map((port) => textAt(port, "name") ?? "")) {
    if (name !== name.toLowerCase()) reading.note(`Compute may refuse the capitals in the port name ${name}`);
  }
}

function withStrategy(policy: unknown, strategy: string | undefined, reading: Reading): unknown {
  switch (strategy) {
    case undefined:
    case "ROLLING_UPDATE":
      return policy;
    case "NONE":
      return { type: "OPPORTUNISTIC", ...fieldsOf(policy) };
    case "RESTART":
    case "REPLACE":
      reading.note(
        `update_strategy ${strategy} took every VM down at once; a new template now follows manager.updatePolicy`,
      );
      return { type: "PROACTIVE", minimalAction: strategy, ...fieldsOf(policy) };
    default:
      reading.problem(`update_strategy is "${strategy}", but must be NONE, RESTART, REPLACE or ROLLING_UPDATE`);
      return policy;
  }
}

function removalMode(tool: Fields): RemovalMode | undefined {
  if (asText(tool.deleteInstance) === "true") return "deleteInstance";
  return asText(tool.removeStateNow) === "true" ? "removeStateNow" : undefined;
}

function mayDelete(deletionPolicy: string | undefined, reading: Reading): boolean {
  if (deletionPolicy === undefined || deletionPolicy === "DELETE") return true;
  if (deletionPolicy === "PREVENT") {
    reading.note("deletion_policy PREVENT drops the Delete policy: drover delete does not fail, but deletes nothing");
  } else if (deletionPolicy !== "ABANDON") {
    reading.problem(`deletion_policy is "${deletionPolicy}", but must be DELETE, ABANDON or PREVENT`);
  }
  return false;
}

function initOnlyOf({ role, managedArgs }: FamilyResource, body: Fields, reading: Reading): string[] {
  if (!managedArgs) return [];
  const unheard = { ...reading, note: () => {}, problem: () => {} };
  const managed = readFields(managedArgs, FAMILY_FIELDS[role], unheard).body;
  const paths = pathsMissingFrom(managed, body, "", reading);
  if (role !== "config" || paths.length === 0) return paths;
  reading.note(`${paths.join(", ")} will stay managed: only a group's or autoscaler's fields can be initOnly`);
  return [];
}

/** Lists and the user's maps are managed whole, or not at all. */
function pathsMissingFrom(managed: Fields, all: Fields, parent: string, reading: Reading): string[] {
  return Object.entries(all).flatMap(([key, value]) => {
    const path = `${parent}${key}`;
    if (managed[key] === undefined) return [path];
    if (isFields(value) && !isUserMap(key)) return pathsMissingFrom(fieldsOf(managed[key]), value, `${path}.`, reading);
    if (!sameJson(managed[key], value)) {
      reading.note(`${path} will stay managed as a whole, though part of it was set at creation only`);
    }
    return [];
  });
}
