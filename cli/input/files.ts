import { resolve } from "node:path";
import type { LocatedProblem } from "../../shared/manifest/read/documents.ts";
import { formatLocated } from "../../shared/manifest/validation/validate.ts";
import { countOf, listOf } from "../../shared/model/wording.ts";
import type { Context } from "../context/context.ts";
import { InputError } from "../errors/errors.ts";
import { MAX_LISTED } from "../terminal/words.ts";
import { isDefaults, resolveBases } from "./extends.ts";
import { isFolder, type Listing, listFolder, skippedSubfolders, walk } from "./folders.ts";
import { HCL_FILE, type Input, readFile, STDIN, whyUnreadable } from "./read-file.ts";

/** `-f` and `-R`. */
export interface FileOptions {
  file: string[];
  recursive?: boolean;
}

/** Every document in the files, folders or `-`, and every problem in reading them. */
export async function readInput(
  { io, output }: Pick<Context, "io" | "output">,
  { file: paths, recursive = false }: FileOptions,
): Promise<Input & { origin: string }> {
  // A path that cannot be read is taken for a file, and reading it says why.
  const areFolders = await Promise.all(paths.map((path) => path !== STDIN && isFolder(path)));
  const folders = paths.filter((_, index) => areFolders[index]);
  const listed = await Promise.all(paths.map((path) => (folders.includes(path) ? filesIn(path, recursive) : [path])));
  const files = new Map(listed.flat().map((file) => [file === STDIN ? file : resolve(file), file]));
  const skipped = recursive
    ? []
    : await Promise.all(folders.map((one) => skippedSubfolders(one, new Set(files.keys()))));
  if (skipped.flat().length > 0) {
    output.note(`note: skipped the manifests in ${listOf(skipped.flat(), MAX_LISTED)}; add -R to read subfolders`);
  }
  const inputs: Input[] = [];
  for (const file of files.values()) inputs.push(await readFile(io, file));
  return {
    documents: inputs.flatMap((input) => input.documents),
    problems: inputs.flatMap((input) => input.problems),
    origin: originOf(paths, folders.length > 0, recursive),
  };
}

/** The same for manifests, which may extend other files. */
export async function readManifests(context: Context, files: FileOptions): Promise<Input & { origin: string }> {
  const input = await readInput(context, files);
  const { documents, problems } = await resolveBases(input.documents, (path) => readFile(context.io, path));
  const hint = input.documents.some(isDefaults) ? " Defaults count only through a manifest that extends them." : "";
  return { documents, problems: [...input.problems, ...problems], origin: input.origin + hint };
}

/** How to end a sentence which says that nothing was found there. */
function originOf(paths: string[], hasFolder: boolean, recursive: boolean): string {
  const places = paths.map((path) => (path === STDIN ? "standard input" : path)).join(", ");
  const which = recursive ? "its" : "its own";
  return `${places}.${hasFolder ? ` Of a folder, only ${which} .yaml, .yml and .json files are read.` : ""}`;
}

/** Throws one error that lists them all, if there are any. */
export function refuseProblems(problems: LocatedProblem[]): void {
  if (problems.length === 0) return;
  // A problem in a base is found through every manifest that extends it.
  const distinct = new Map(problems.map((problem) => [formatLocated(problem), problem]));
  const message = [`${countOf(distinct.size, "problem")} in the input`, ...distinct.keys()].join("\n");
  throw new InputError(message, [...distinct.values()]);
}

async function filesIn(folder: string, recursive: boolean): Promise<string[]> {
  const list = (path: string): Promise<Listing> =>
    listFolder(path).catch((error) => {
      throw new InputError(`${path} ${whyUnreadable(error)}`);
    });
  const listings: Listing[] = [];
  for await (const listing of recursive ? walk(folder, list) : [await list(folder)]) listings.push(listing);
  const data = listings.flatMap((listing) => listing.data);
  const hcl = listings.flatMap(({ others }) => others.filter((path) => HCL_FILE.test(path)));
  return data.length > 0 ? data : hcl.slice(0, 1);
}
