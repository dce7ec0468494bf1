import type { LocatedProblem, SourceDocument } from "../../manifest/read/documents.ts";
import type { Manifest } from "../../manifest/types.ts";
import { validateDocuments } from "../../manifest/validation/validate.ts";
import type { Findings } from "../findings.ts";
import { type Defaults, type GroupParts, gather } from "../gather.ts";
import { mergedManifest, partsOf } from "../merge.ts";
import type { Part } from "../part.ts";
import { removedBlocks } from "../terraform/read.ts";

export interface Conversion {
  manifests: Manifest[];
  /** What was skipped, what was not carried, and what now means something else. */
  notes: string[];
  problems: LocatedProblem[];
  /** HCL that hands the converted resources over from Terraform. */
  removedBlocks?: string;
}

/** Merges the parts into manifests, and validates those together with Drover's own documents. */
export function conclude(own: SourceDocument[], parts: Part[], defaults: Defaults, findings: Findings): Conversion {
  // A group with a faulty part would only be reported again, for the field that the fault left empty.
  const sound = gather(parts, defaults, findings).filter(
    (group) => !partsOf(group).some((part) => findings.hasProblem(part.source)),
  );
  const converted = sound.map((group) => documentOf(group, findings));
  const { manifests, problems } = validateDocuments([...own, ...converted], defaults);
  return {
    manifests,
    notes: findings.notes,
    problems: [...findings.problems, ...problems],
    removedBlocks: removedBlocks(parts),
  };
}

/** A field of a merged manifest is located at the resource it came from. */
function documentOf(group: GroupParts, findings: Findings): SourceDocument {
  const [main] = partsOf(group);
  const file = main?.source.document.file ?? "";
  return {
    file,
    value: mergedManifest(group, findings),
    locate([, section, name]) {
      const part =
        section === "instances" ? group.configs.get(String(name)) : section === "autoscaler" && group.autoscaler;
      const source = part && part.source.document.file === file ? part.source : main?.source;
      return source?.document.locate(source.path) ?? { line: 1, column: 1 };
    },
  };
}
