import type { GroupId } from "../../manifest/group-id.ts";
import { nameOf } from "../../manifest/links.ts";
import type { Findings } from "../findings.ts";
import { type Kind, kindNamed, linkedCollections, linkTo } from "../kinds.ts";
import { type Fields, fieldsOf, isBlank, isFields, isUserMap, listOf, textAt, textOf, Unresolved } from "../values.ts";
import type { KubernetesObject } from "./objects.ts";

export interface Referrer {
  object: KubernetesObject;
  all: KubernetesObject[];
  findings: Findings;
}

/** For cluster-scoped and namespaced resources alike. */
export function crossplaneKind({ apiGroup, kind }: KubernetesObject): Kind | undefined {
  return /^compute\.gcp\.(m\.)?upbound\.io$/.test(apiGroup) ? kindNamed(kind) : undefined;
}

/** Where the object's Compute resource is. It has no name here if Compute is left to make one up. */
export function externalId(object: KubernetesObject, all: KubernetesObject[]): Partial<GroupId> {
  const args = { ...fieldsOf(object.spec.initProvider), ...fieldsOf(object.spec.forProvider) };
  const externalName = textOf(object.annotations["crossplane.io/external-name"]);
  const providerName = textAt(object.spec, "providerConfigRef", "name") ?? "default";
  const provider = all.find(
    ({ apiGroup, kind, name, namespace }) =>
      /^gcp\.(m\.)?upbound\.io$/.test(apiGroup) &&
      kind.endsWith("ProviderConfig") &&
      name === providerName &&
      (namespace === undefined || namespace === object.namespace),
  );
  return {
    project: textOf(args.project) ?? textAt(provider?.spec, "projectID"),
    location: textOf(args.zone) ?? textOf(args.region),
    name: externalName ? nameOf(externalName) : (textOf(args.name) ?? (args.namePrefix ? undefined : object.name)),
  };
}

/** Replaces each `*Ref`, `*Refs` and `*Selector` by its links. As in Crossplane, a value wins, and then a reference. */
export function withLinks(args: Fields, referrer: Referrer): Fields {
  const nested = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(nested);
    return isFields(value) ? withLinks(value, referrer) : value;
  };
  const entries = Object.entries(args).map(([key, value]) => {
    const field = key.replace(/(Refs?|Selector)$/, "");
    if (linkedCollections(field).length === 0) return [key, isUserMap(key) ? value : nested(value)];
    return [field, isBlank(args[field]) ? linksFor(field, args, referrer) : args[field]];
  });
  return Object.fromEntries(entries);
}

function linksFor(field: string, args: Fields, referrer: Referrer): unknown {
  const references = listOf(args[`${field}Ref`] ?? args[`${field}Refs`]);
  const selector = args[`${field}Selector`];
  const isList = field === "targetPools";
  const links = references.flatMap((reference) => find(field, fieldsOf(reference), false, referrer));
  if (references.length === 0 && isFields(selector)) links.push(...find(field, selector, isList, referrer));
  return isList ? links : links[0];
}

function find(field: string, query: Fields, many: boolean, { object, all, findings }: Referrer): unknown[] {
  const collections = linkedCollections(field);
  const labels = Object.entries(fieldsOf(query.matchLabels));
  const name = textOf(query.name);
  const candidates = all.filter(
    (other) =>
      collections.includes(crossplaneKind(other)?.collection ?? "") &&
      other.namespace === (textOf(query.namespace) ?? object.namespace) &&
      (name === undefined || other.name === name) &&
      labels.every(([key, value]) => other.labels[key] === value),
  );
  const matches = likeliest(candidates, collections, object);
  const wanted = name ? `refers to "${name}"` : `selects the labels ${JSON.stringify(Object.fromEntries(labels))}`;

  if (matches.length === 0 && textAt(query, "policy", "resolution") === "Optional") {
    findings.note(object.source.label, `${field} is not carried: it ${wanted}, which is optional and not in the input`);
    return [];
  }
  if (matches.length === 0) {
    const fix = `Add that object's file with another -f, or set ${field} itself`;
    return [new Unresolved(`${wanted}, which matches none of the input's ${collections[0]}. ${fix}`)];
  }
  if (matches.length > 1 && !many) {
    const names = matches.map(({ source }) => source.label).join(" and ");
    return [new Unresolved(`${wanted}, which matches ${names}. Narrow it to one, or set ${field} itself`)];
  }
  return matches.map((match) => linkOf(match, all));
}

/** Crossplane fixes the kind behind each reference: the usual collection, and a group of the referrer's own scope. */
function likeliest(objects: KubernetesObject[], collections: string[], from: KubernetesObject): KubernetesObject[] {
  const usual = objects.filter((object) => {
    const kind = crossplaneKind(object);
    if (kind?.role) return kind.scope === crossplaneKind(from)?.scope;
    return kind?.collection === collections[0] && !object.kind.startsWith("Region");
  });
  return usual.length > 0 ? usual : objects;
}

function linkOf(object: KubernetesObject, all: KubernetesObject[]): string | Unresolved {
  const kind = crossplaneKind(object);
  const { name, ...place } = externalId(object, all);
  if (kind && name) return linkTo(kind, { ...place, name });
  const fix = "Export it from the cluster with kubectl get -o yaml, which shows its external name";
  return new Unresolved(`refers to ${object.source.label}, whose name is generated. ${fix}`);
}
