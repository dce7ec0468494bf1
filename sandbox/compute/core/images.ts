import { notFound } from "./errors.ts";
import { valueAt } from "./json.ts";
import { pathOf, type Ref, scopeAt } from "./links.ts";
import type { Resource, Resources } from "./resources.ts";

/** Projects such as `debian-cloud` hold Google's public images, which are there in a strict sandbox too. */
const isPublic = ({ project }: Ref): boolean => /-cloud$/.test(project);

const IMAGE_LINK = /(?:^|projects\/([^/]+)\/)global\/images\/(family\/)?([^/]+)$/;

/** The image that a family has while nobody has put one in it. */
const firstOf = (family: Ref): Ref => ({ ...family, name: `${family.name}-v20260101` });

/** One that was only named is not stored, so it never shows in a list. */
function unlisted(resources: Resources, ref: Ref, family?: string): Resource | undefined {
  // A strict sandbox is strict about a project's images only once someone keeps images there.
  const isOpen = isPublic(ref) || [...resources.of("images").inScope(ref)].length === 0;
  const exists = isOpen ? !resources.wasDeleted(ref) : resources.mayImply(ref);
  return exists ? resources.standIn(ref, { family }) : undefined;
}

export function imageNamed(resources: Resources, ref: Ref): Resource {
  // Clients try a public name as an image before they try it as a family, and expect the first to fail.
  const isFamily = isPublic(ref) && !/-v\d{8}$/.test(ref.name);
  const image = resources.of("images").get(ref) ?? (isFamily ? undefined : unlisted(resources, ref));
  if (!image) throw notFound(pathOf(ref));
  return image;
}

const isCurrent = ({ body }: Resource): boolean => (valueAt(body, "deprecated.state") ?? "ACTIVE") === "ACTIVE";

function membersOf(resources: Resources, family: Ref): Resource[] {
  return [...resources.of("images").inScope(family)].filter(({ body }) => body.family === family.name);
}

/** The newest that is not deprecated. */
export function newestIn(resources: Resources, family: Ref): Resource {
  const members = membersOf(resources, family);
  const image = members.length > 0 ? members.findLast(isCurrent) : unlisted(resources, firstOf(family), family.name);
  if (!image) throw notFound(pathOf({ ...family, name: `family/${family.name}` }));
  return image;
}

/** What a disk's `sourceImage` means now: its name, and the image itself if that was created. */
export function imageBehind(resources: Resources, link: string, project: string): { name: string; image?: Resource } {
  const [, linkedProject = project, family, name = link] = IMAGE_LINK.exec(link) ?? [];
  const ref = { ...scopeAt(linkedProject, "global"), collection: "images", name };
  const image = family ? membersOf(resources, ref).findLast(isCurrent) : resources.of("images").get(ref);
  return { name: image?.ref.name ?? (family ? firstOf(ref).name : name), image };
}
