import { isZone } from "../../manifest/group-id.ts";
import { API_FIELDS } from "../api-fields.ts";
import { familyPart } from "../family.ts";
import type { Findings } from "../findings.ts";
import type { Role } from "../kinds.ts";
import { kindNamed, linkTo, placeIn } from "../kinds.ts";
import { ALL_POLICIES, type Part, readFields, readingOf, WITHOUT_DELETE } from "../part.ts";
import { type Fields, fieldsOf, isFields, isUserMap, listOf, textAt, textOf } from "../values.ts";
import type { KubernetesObject } from "./objects.ts";

const ANNOTATION = "cnrm.cloud.google.com";
const REFERRED_KINDS = new Map([
  ["instanceTemplateRef", "InstanceTemplate"],
  ["healthCheckRef", "HealthCheck"],
  ["targetPools", "TargetPool"],
  ["targetRef", "InstanceGroupManager"],
  ["instanceGroupManagerRef", "InstanceGroupManager"],
  ["regionInstanceGroupManagerRef", "InstanceGroupManager"],
]);

interface Referrer {
  object: KubernetesObject;
  all: KubernetesObject[];
  findings: Findings;
}

export function configConnectorRole({ apiGroup, kind }: KubernetesObject): Role | undefined {
  return apiGroup === `compute.${ANNOTATION}` ? kindNamed(kind.replace(/^Compute/, ""))?.role : undefined;
}

/** A group has Compute's own field names. Autoscalers and configs were made from Terraform's, and have those. */
export function configConnectorPart(
  role: Role,
  object: KubernetesObject,
  all: KubernetesObject[],
  findings: Findings,
): Part {
  const { source, annotations } = object;
  const { projectRef: _, resourceID: __, location, ...spec } = object.spec;
  const referrer = { object, all, findings };
  const args = withLinks(spec, referrer);
  const place = { project: projectOf(object, referrer), location: textOf(location) };
  const name = resourceId(object);
  const policies = annotations[`${ANNOTATION}/deletion-policy`] === "abandon" ? WITHOUT_DELETE : ALL_POLICIES;
  if (role !== "manager") {
    return {
      ...familyPart({ role, source, args: { ...args, name }, observed: false, fallback: place }, findings),
      policies,
    };
  }
  const { body } = readFields(
    args,
    API_FIELDS.manager,
    readingOf(source, findings, () => false),
  );
  return { role, source, group: { ...place, name }, body, observed: false, policies };
}

function resourceId(object: KubernetesObject): string {
  return textOf(object.spec.resourceID) ?? object.name;
}

function projectOf({ spec, annotations, source }: KubernetesObject, { all, findings }: Referrer): string | undefined {
  const named = textAt(spec, "projectRef", "name");
  const referred = all.find(({ kind, name }) => kind === "Project" && name === named);
  const stated =
    textAt(spec, "projectRef", "external") ??
    (referred ? resourceId(referred) : named) ??
    textOf(annotations[`${ANNOTATION}/project-id`]);
  if (!stated?.includes("${")) return placeIn(stated).name;
  findings.note(source.label, `its project is the unfilled placeholder ${stated}, so --project decides`);
  return undefined;
}

function withLinks(fields: Fields, referrer: Referrer): Fields {
  const nested = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(nested);
    return isFields(value) ? withLinks(value, referrer) : value;
  };
  const entries = Object.entries(fields).map(([key, value]) => {
    const kind = REFERRED_KINDS.get(key);
    if (!kind) return [key, isUserMap(key) ? value : nested(value)];
    const links = listOf(value).map((reference) => linkOf(kind, fieldsOf(reference), referrer));
    return key.endsWith("Ref") ? [key.slice(0, -"Ref".length), links[0]] : [key, links];
  });
  return Object.fromEntries(entries);
}

function linkOf(kindName: string, reference: Fields, referrer: Referrer): unknown {
  const { object, all, findings } = referrer;
  if (reference.external) return reference.external;
  const name = textOf(reference.name);
  if (!name) return findings.problem(object.source, `a reference to a Compute${kindName} needs name or external`);

  const namespace = textOf(reference.namespace) ?? object.namespace;
  const target = all.find(
    (other) => other.kind === `Compute${kindName}` && other.name === name && other.namespace === namespace,
  );
  const region = textOf(target?.spec.region) ?? textOf(target?.spec.location);
  const kind =
    (region && region !== "global" && !isZone(region) ? kindNamed(`Region${kindName}`) : undefined) ??
    kindNamed(kindName);
  if (target && kind) {
    return linkTo(kind, { project: projectOf(target, referrer), location: region, name: resourceId(target) });
  }
  findings.note(object.source.label, `Compute${kindName} ${name} is not in the input, and is taken to have that name`);
  return name;
}
