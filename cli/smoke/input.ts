import { isZone, regionOf } from "../../shared/manifest/group-id.ts";
import { relativePath } from "../../shared/manifest/links.ts";
import { PROJECT, RESOURCE_NAME } from "../../shared/manifest/names.ts";
import { parseLink } from "../../shared/manifest/parse-link.ts";
import type { GlobalOptions } from "../context/context.ts";
import { InputError } from "../errors/errors.ts";

/** A family with no version in its name, so that it does not retire. */
const DEFAULT_IMAGE = "projects/cos-cloud/global/images/family/cos-stable";
const IMAGE = /^projects\/([^/]+)\/global\/images\/(?:family\/)?([^/]+)$/;

export interface SmokeFlags {
  subnet?: string;
  image?: string;
}

export interface SmokeInput {
  project: string;
  zone: string;
  /** These are paths, from `projects/` on. */
  subnet?: string;
  image: string;
}

export function smokeInput({ project, location }: GlobalOptions, { subnet, image }: SmokeFlags): SmokeInput {
  if (project === undefined || location === undefined) {
    throw new InputError("--smoke makes VMs, so say where: give --project PROJECT and --location ZONE.");
  }
  if (!isZone(location)) {
    throw new InputError(`--location is the region ${location}, but --smoke needs a zone, such as ${location}-b.`);
  }
  return {
    project,
    zone: location,
    subnet: subnet === undefined ? undefined : subnetPath(subnet, project, regionOf(location)),
    image: image === undefined ? DEFAULT_IMAGE : imagePath(image),
  };
}

function subnetPath(typed: string, project: string, region: string): string {
  const link = parseLink(typed);
  const { scope = "regions", location = region, collection = "subnetworks" } = link ?? {};
  if (!link || scope !== "regions" || location !== region || collection !== "subnetworks") {
    const form = `projects/PROJECT/regions/${region}/subnetworks/NAME`;
    throw new InputError(`--subnet is "${typed}", but it must be a subnet in ${region}: its name, or ${form}.`);
  }
  return `projects/${link.project ?? project}/regions/${region}/subnetworks/${link.name}`;
}

function imagePath(typed: string): string {
  const [path, project = "", name = ""] = IMAGE.exec(relativePath(typed)) ?? [];
  if (path && PROJECT.test(project) && RESOURCE_NAME.test(name)) return path;
  throw new InputError(
    `--image is "${typed}", but it must be projects/PROJECT/global/images/NAME, or .../images/family/NAME.`,
  );
}
