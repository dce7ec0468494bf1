import type { SourceDocument } from "../../manifest/read/documents.ts";
import { apiParts, isApiOutput } from "../api.ts";
import { Findings, type Source } from "../findings.ts";
import type { Defaults } from "../gather.ts";
import { isKubernetesObject, objectsIn } from "../kubernetes/objects.ts";
import { kubernetesParts } from "../kubernetes/read.ts";
import { isPulumiProgram, isPulumiStackConfig, programParts } from "../pulumi/program.ts";
import { isPulumiStack, stackParts } from "../pulumi/stack.ts";
import { terraformParts } from "../terraform/read.ts";
import { isTerraformOutput } from "../terraform/resources.ts";
import { type Fields, fieldsOf } from "../values.ts";
import { type Conversion, conclude } from "./conclude.ts";

const MANIFEST_FIELDS = ["apiVersion", "kind", "metadata", "spec"];

const FORMATS = {
  terraform: isTerraformOutput,
  kubernetes: isKubernetesObject,
  pulumiStack: isPulumiStack,
  pulumiProgram: isPulumiProgram,
  pulumiConfig: isPulumiStackConfig,
  api: isApiOutput,
  // Last, since the first match counts.
  unknown: (value: Fields) => MANIFEST_FIELDS.every((field) => value[field] === undefined),
};

const UNKNOWN_FORMAT =
  "it is not a manifest, nor in a format that Drover reads: Terraform's state or show -json, " +
  "Pulumi YAML or a stack export, Crossplane, Config Connector, or gcloud's JSON or YAML";

interface Input {
  /** Undefined for Drover's own manifests, and for whatever is meant as one. */
  format?: string;
  value: Fields;
  source: Source;
}

/** Valid manifests from any mix of Drover's own and other tools' documents. `defaults` fill what they leave out. */
export function convertDocuments(documents: SourceDocument[], defaults: Defaults = {}): Conversion {
  const findings = new Findings();
  const inputs = documents.map(inputOf);
  const only = (format: keyof typeof FORMATS | undefined): Input[] => inputs.filter((input) => input.format === format);

  for (const { source } of only("unknown")) findings.problem(source, UNKNOWN_FORMAT);
  const stackConfig = stackConfigOf(only("pulumiConfig"), findings);
  const objects = only("kubernetes").flatMap(({ value, source }) => objectsIn(value, source));
  const parts = [
    ...only("terraform").flatMap(({ value, source }) => terraformParts(value, source, findings)),
    ...kubernetesParts(objects, findings),
    ...only("pulumiStack").flatMap(({ value, source }) => stackParts(value, source, findings)),
    ...only("pulumiProgram").flatMap(({ value, source }) =>
      programParts(value, { source, stackConfig, defaults }, findings),
    ),
    ...only("api").flatMap(({ value, source }) => apiParts(value, source, findings)),
  ];
  const own = only(undefined).map(({ source }) => source.document);
  return conclude(own, parts, defaults, findings);
}

function inputOf(document: SourceDocument): Input {
  const value = fieldsOf(document.value);
  const format = Object.entries(FORMATS).find(([, matches]) => matches(value))?.[0];
  return { format, value, source: { document, path: [], label: document.file } };
}

function stackConfigOf([first, second]: Input[], findings: Findings): Fields {
  if (first && second) {
    const other = first.source.document.file;
    findings.problem(second.source, `this and ${other} configure different Pulumi stacks; pass only one with -f`);
  }
  return fieldsOf(first?.value.config);
}
