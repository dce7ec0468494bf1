import type { Policy } from "../../manifest/types.ts";
import { familyPart } from "../family.ts";
import type { Findings } from "../findings.ts";
import type { Role } from "../kinds.ts";
import { ALL_POLICIES, type Part } from "../part.ts";
import { asText, fieldsOf, isFields, listOf, textAt, valueAt } from "../values.ts";
import { externalId, withLinks } from "./crossplane-references.ts";
import type { KubernetesObject } from "./objects.ts";

const SPEC_FIELDS = new Set([
  "forProvider",
  "initProvider",
  "managementPolicies",
  "deletionPolicy",
  "providerConfigRef",
  "writeConnectionSecretToRef",
]);

export function crossplanePart(
  role: Role,
  object: KubernetesObject,
  all: KubernetesObject[],
  findings: Findings,
): Part {
  const { source, spec } = object;
  for (const key of Object.keys(spec).filter((name) => !SPEC_FIELDS.has(name))) {
    findings.note(source.label, `spec.${key} is not carried: Drover has no such field`);
  }
  const { name, ...fallback } = externalId(object, all);
  const referrer = { object, all, findings };
  const managedArgs = { ...withLinks(fieldsOf(spec.forProvider), referrer), name };
  const args = fieldsOf(overlay(withLinks(fieldsOf(spec.initProvider), referrer), managedArgs));
  const part = familyPart({ role, source, args, managedArgs, observed: false, fallback }, findings);
  return {
    ...part,
    policies: policiesOf(object, findings).filter((policy) => part.policies.includes(policy)),
    connectionSecret: textAt(spec, "writeConnectionSecretToRef", "name"),
  };
}

/** Merges `top` over `base`, lists of blocks by position, as Crossplane merges `forProvider` over `initProvider`. */
function overlay(base: unknown, top: unknown): unknown {
  if (Array.isArray(base) && Array.isArray(top) && top.every(isFields)) {
    return [...top.map((item, index) => overlay(base[index], item)), ...base.slice(top.length)];
  }
  if (!isFields(base) || !isFields(top)) return top ?? base;
  const keys = new Set([...Object.keys(top), ...Object.keys(base)]);
  return Object.fromEntries([...keys].map((key) => [key, overlay(valueAt(base, key), valueAt(top, key))]));
}

function policiesOf({ spec, source, annotations }: KubernetesObject, findings: Findings): Policy[] {
  const stated = listOf(spec.managementPolicies ?? "*").map(asText);
  for (const policy of stated.filter((name) => !["*", "LateInitialize", ...ALL_POLICIES].includes(name))) {
    const choices = `${ALL_POLICIES.join(", ")}, LateInitialize or *`;
    findings.problem(source, `managementPolicies has "${policy}", but each must be ${choices}`);
  }
  const deletionPolicy = spec.deletionPolicy ?? "Delete";
  if (deletionPolicy !== "Delete" && deletionPolicy !== "Orphan") {
    findings.problem(source, `deletionPolicy is ${JSON.stringify(deletionPolicy)}, but must be Delete or Orphan`);
  }
  if (stated.includes("LateInitialize")) {
    findings.note(source.label, "LateInitialize is not carried: Drover leaves fields that the manifest omits alone");
  }
  if (stated.length === 0 || asText(annotations["crossplane.io/paused"]) === "true") {
    findings.note(source.label, "it is paused, so the manifest only observes; remove management.policies to take over");
    return ["Observe"];
  }
  return ALL_POLICIES.filter((policy) => {
    if (policy === "Delete" && deletionPolicy === "Orphan") return false;
    return policy === "Observe" || stated.includes("*") || stated.includes(policy);
  });
}
