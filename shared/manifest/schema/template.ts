import type * as z from "zod";
import { block } from "../blocks.ts";
import { parseImage } from "../image-link.ts";
import { scalar } from "../scalars.ts";
import type { TemplateSpec } from "../types.ts";
import { machineType, vmLabels, vmMetadata } from "./common.ts";
import { template } from "./references.ts";

const image = scalar({
  wanted:
    "the name of an image, or a link such as projects/PROJECT/global/images/NAME or projects/PROJECT/global/images/family/NAME",
  read: (typed) => (typeof typed === "string" && parseImage(typed.trim()) ? typed.trim() : undefined),
  editor: { type: "string" },
});

/** What a manifest and a release can both set. */
export const releasable = {
  image: image.describe("The boot disk's image or image family: a name or a link.").optional(),
  machineType: machineType.describe("The machine type, such as n2-standard-4.").optional(),
  metadata: vmMetadata.describe("Metadata keys to set. The base's other keys stay.").optional(),
};

export const templateSchema: z.ZodType<TemplateSpec> = block({
  from: template.describe("The template to copy: a name or a link."),
  ...releasable,
  labels: vmLabels.describe("Labels to set. The base's other labels stay.").optional(),
});
