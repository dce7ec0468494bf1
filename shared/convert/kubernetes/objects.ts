import { type Source, within } from "../findings.ts";
import { asText, type Fields, fieldsOf, listOf, textAt } from "../values.ts";

export interface KubernetesObject {
  source: Source;
  apiGroup: string;
  kind: string;
  name: string;
  namespace?: string;
  labels: Fields;
  annotations: Fields;
  spec: Fields;
}

export function isKubernetesObject({ apiVersion, kind }: Fields): boolean {
  if (typeof apiVersion !== "string" || typeof kind !== "string" || /^drover/i.test(apiVersion)) return false;
  // A Group with a mistyped apiVersion is a manifest to correct, not something to skip.
  return kind !== "Group" || apiVersion.includes(".");
}

/** The object itself, or the items of a list from kubectl. */
export function objectsIn(value: Fields, source: Source): KubernetesObject[] {
  const kind = textAt(value, "kind") ?? "";
  if (kind.endsWith("List")) {
    return listOf(value.items).flatMap((item, index) => objectsIn(fieldsOf(item), within(source, ["items", index])));
  }
  const metadata = fieldsOf(value.metadata);
  const name = textAt(metadata, "name") ?? "";
  return [
    {
      source: within(source, [], `${kind} ${name}`.trim()),
      apiGroup: asText(value.apiVersion).split("/")[0] ?? "",
      kind,
      name,
      namespace: textAt(metadata, "namespace"),
      labels: fieldsOf(metadata.labels),
      annotations: fieldsOf(metadata.annotations),
      spec: fieldsOf(value.spec),
    },
  ];
}
