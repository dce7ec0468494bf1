import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { Readable } from "node:stream";
import { formatLimit, MAX_FILE_BYTES } from "../../shared/manifest/limits.ts";
import { type LocatedProblem, readDocuments, type SourceDocument } from "../../shared/manifest/read/documents.ts";
import { formatLocated } from "../../shared/manifest/validation/validate.ts";
import { countOf } from "../../shared/model/wording.ts";
import { InputError, messageOf } from "../errors/errors.ts";
import type { Io } from "../terminal/io.ts";

const STDIN = "-";
const DATA_FILE = /^[^.].*\.(ya?ml|json)$/i;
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

/** Every document at `paths`, each of which is a file, a folder or `-`, and every problem in reading them. */
export async function readInput(io: Io, paths: string[]): Promise<Input & { origin: string }> {
  const listings = await Promise.all(paths.map(filesAt));
  const listed = listings.flat();
  const hasFolder = listings.some(([first], index) => first !== paths[index]);
  const files = new Map(listed.map((file) => [file === STDIN ? file : resolve(file), file]));
  const inputs: Input[] = [];
  for (const file of files.values()) inputs.push(await readFile(io, file));
  return {
    documents: inputs.flatMap((input) => input.documents),
    problems: inputs.flatMap((input) => input.problems),
    origin: originOf(paths, hasFolder),
  };
}

/** How to end a sentence which says that nothing was found there. */
function originOf(paths: string[], hasFolder: boolean): string {
  const places = paths.map((path) => (path === STDIN ? "standard input" : path)).join(", ");
  return `${places}.${hasFolder ? " Of a folder, only its own .yaml, .yml and .json files are read." : ""}`;
}

/** Throws one error that lists them all, if there are any. */
export function refuseProblems(problems: LocatedProblem[]): void {
  if (problems.length === 0) return;
  const lines = problems.map(formatLocated);
  throw new InputError([`${countOf(problems.length, "problem")} in the input`, ...lines].join("\n"), problems);
}

async function filesAt(path: string): Promise<string[]> {
  // A path that cannot be read is taken for a file, and reading it says why.
  const stats = path === STDIN ? undefined : await stat(path).catch(() => undefined);
  if (!stats?.isDirectory()) return [path];
  const entries = await readdir(path, { withFileTypes: true }).catch((error) => {
    throw new InputError(`${path} ${whyUnreadable(error)}`);
  });
  const names = entries.flatMap((entry) => (entry.isDirectory() ? [] : [entry.name])).sort();
  const data = names.filter((name) => DATA_FILE.test(name));
  const chosen = data.length > 0 ? data : names.filter((name) => HCL_FILE.test(name)).slice(0, 1);
  return chosen.map((name) => join(path, name));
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
