import { createReadStream } from "node:fs";
import { resolve } from "node:path";
import type { Readable } from "node:stream";
import { formatLimit, MAX_FILE_BYTES } from "../../shared/manifest/limits.ts";
import { type LocatedProblem, readDocuments, type SourceDocument } from "../../shared/manifest/read/documents.ts";
import { formatLocated } from "../../shared/manifest/validation/validate.ts";
import { countOf, listOf } from "../../shared/model/wording.ts";
import type { Context } from "../context/context.ts";
import { InputError, messageOf } from "../errors/errors.ts";
import type { Io } from "../terminal/io.ts";
import { MAX_LISTED } from "../terminal/words.ts";
import { isFolder, type Listing, listFolder, skippedSubfolders, walk } from "./folders.ts";

const STDIN = "-";
const HCL_FILE = /\.(tf|tofu)$/i;

const FILE_ERRORS: Record<string, string> = {
  ENOENT: "does not exist",
  ENOTDIR: "does not exist",
  EACCES: "may not be read; check its permissions",
};

export interface Input {
  documents: SourceDocument[];
  problems: LocatedProblem[];
}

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

/** How to end a sentence which says that nothing was found there. */
function originOf(paths: string[], hasFolder: boolean, recursive: boolean): string {
  const places = paths.map((path) => (path === STDIN ? "standard input" : path)).join(", ");
  const which = recursive ? "its" : "its own";
  return `${places}.${hasFolder ? ` Of a folder, only ${which} .yaml, .yml and .json files are read.` : ""}`;
}

/** Throws one error that lists them all, if there are any. */
export function refuseProblems(problems: LocatedProblem[]): void {
  if (problems.length === 0) return;
  const lines = problems.map(formatLocated);
  throw new InputError([`${countOf(problems.length, "problem")} in the input`, ...lines].join("\n"), problems);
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

async function readFile(io: Io, path: string): Promise<Input> {
  const file = path === STDIN ? "<stdin>" : path;
  let text: string;
  try {
    text = await readText(path === STDIN ? io.stdin : createReadStream(path));
  } catch (error) {
    return unreadable(file, whyUnreadable(error));
  }
  if (!HCL_FILE.test(file)) return readDocuments(text, file);
  const { HCL_ADVICE } = await import("../../shared/convert/hcl.ts");
  return unreadable(file, HCL_ADVICE);
}

async function readText(stream: Readable): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > MAX_FILE_BYTES) throw new InputError(`is over the limit of ${formatLimit(MAX_FILE_BYTES)}; split it`);
    chunks.push(chunk);
  }
  return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks));
}

function whyUnreadable(error: unknown): string {
  if (error instanceof InputError) return error.message;
  const { code = "" } = error as NodeJS.ErrnoException;
  if (code === "ERR_ENCODING_INVALID_ENCODED_DATA") {
    return "is not UTF-8 text (Windows PowerShell's > writes UTF-16); save it as UTF-8";
  }
  return FILE_ERRORS[code] ?? `cannot be read: ${messageOf(error)}`;
}

function unreadable(file: string, why: string): Input {
  return { documents: [], problems: [{ file, line: 1, column: 1, path: [], message: why }] };
}
