import { formatProblem } from "../../../shared/manifest/problems.ts";
import { readDocuments } from "../../../shared/manifest/read/documents.ts";
import { parseManifest } from "../../../shared/manifest/validation/parse.ts";
import { formatLocated, validateDocuments } from "../../../shared/manifest/validation/validate.ts";

export const REGION = "us-central1";
export const ZONE = "us-central1-a";

export const group = (spec, location = ZONE, name = "web") => ({
  apiVersion: "drover/v1",
  kind: "Group",
  metadata: { name, project: "shop", location },
  spec,
});

export const manager = (fields = {}) => ({ manager: { instanceTemplate: "v1", ...fields } });

export function problemsOf(spec, location = ZONE) {
  return (parseManifest(group(spec, location)).problems ?? []).map(formatProblem);
}

export function specOf(spec, location = ZONE) {
  const parsed = parseManifest(group(spec, location));
  if (parsed.problems) throw new Error(parsed.problems.map(formatProblem).join("\n"));
  return parsed.manifest.spec;
}

/** What `drover validate` does with a file. */
export function validate(text, defaults?) {
  const read = readDocuments(text, "web.yaml");
  const { manifests, problems } = validateDocuments(read.documents, defaults);
  return { manifests, problems: [...read.problems, ...problems].map(formatLocated) };
}

/** Four lines, to be followed by the inside of `spec`. */
export const HEADER = `apiVersion: drover/v1
kind: Group
metadata: {name: web, project: shop, location: us-central1-a}
spec:
`;
