import type { GroupId } from "../manifest/group-id.ts";
import { owningService } from "../manifest/owning-service.ts";
import { API_FIELDS } from "./api-fields.ts";
import { type Findings, type Source, within } from "./findings.ts";
import { placeIn, type Role } from "./kinds.ts";
import { groupOf, type Part, readFields, readingOf, WITHOUT_DELETE } from "./part.ts";
import { withoutDefaults } from "./shortest.ts";
import { asText, type Fields, fieldsOf, isFields, listOf, textAt, textOf, valueAt } from "./values.ts";

/** Output of gcloud or the Compute API: one resource, a list or an aggregated list. */
export function isApiOutput(value: Fields): boolean {
  if (value.apiVersion !== undefined || value.spec !== undefined) return false;
  return roleOf(value) !== undefined || value.items !== undefined || /^compute#/.test(asText(value.kind));
}

function roleOf(value: Fields): Role | undefined {
  if (value.kind === "compute#instanceGroupManager") return "manager";
  if (value.kind === "compute#autoscaler") return "autoscaler";
  if (value.kind !== undefined || value.name === undefined) return undefined;
  if (value.autoscalingPolicy) return "autoscaler";
  if (value.baseInstanceName || value.instanceTemplate || value.versions) return "manager";
  return value.preservedState || (value.fingerprint && value.status) ? "config" : undefined;
}

export function apiParts(value: Fields, source: Source, findings: Findings): Part[] {
  const role = roleOf(value);
  if (role) return resourceParts(role, value, source, findings);
  if (value.items === undefined) {
    if (!asText(value.kind).endsWith("List")) findings.skip(textOf(value.kind));
    return [];
  }
  if (value.nextPageToken) findings.note(source.document.file, "this is one page of a longer list");
  return listedItems(value.items).flatMap(([path, item]) => apiParts(fieldsOf(item), within(source, path), findings));
}

function listedItems(items: unknown): [(string | number)[], unknown][] {
  if (Array.isArray(items)) return items.map((item, index) => [["items", index], item]);
  return Object.entries(fieldsOf(items)).flatMap(([scope, lists]) =>
    Object.entries(fieldsOf(lists))
      .filter(([, list]) => Array.isArray(list))
      .flatMap(([collection, list]) =>
        listOf(list).map((item, index): [(string | number)[], unknown] => [["items", scope, collection, index], item]),
      ),
  );
}

function resourceParts(role: Role, value: Fields, at: Source, findings: Findings): Part[] {
  const name = textOf(value.name) ?? "";
  const source = within(at, [], `${role === "manager" ? "group" : role} ${name}`);
  const groupName = role === "autoscaler" ? placeIn(textOf(value.target)).name : name;
  const owner = role === "config" ? undefined : owningService(groupName ?? "");
  if (owner) {
    findings.note(source.label, `skipped: ${owner}`);
    return [];
  }
  // gcloud shows a group's autoscaler inside it.
  const attached = isFields(value.autoscaler)
    ? resourceParts("autoscaler", value.autoscaler, within(source, ["autoscaler"]), findings)
    : [];
  return [...livePart(role, value, source, findings), ...attached];
}

/** A resource as Compute returns it, less everything that Compute filled in. Empty for a config that is leaving. */
export function livePart(role: Role, value: Fields, source: Source, findings: Findings, of?: GroupId): Part[] {
  if (role === "config" && (value.status === "UNAPPLIED_DELETION" || value.status === "DELETING")) {
    findings.note(source.label, "skipped: it is being deleted");
    return [];
  }
  if (role === "config" && value.status === "UNAPPLIED") {
    findings.note(source.label, "it has not reached its VM yet; see drover plan for what an apply would do to that VM");
  }
  const { body, tool } = readFields(
    value,
    API_FIELDS[role],
    readingOf(source, findings, () => true),
  );
  const group = of ?? groupOf(role, tool, {});
  const zoneCount = listOf(valueAt(body, "distributionPolicy", "zones")).length || 1;
  return [
    {
      role,
      source,
      group,
      name: textOf(tool.name),
      body: withoutDefaults(role, body, { name: group.name, zoneCount }),
      policies: WITHOUT_DELETE,
      observed: true,
      autoscaled: textAt(value, "status", "autoscaler") !== undefined || value.autoscaled === "yes",
    },
  ];
}
