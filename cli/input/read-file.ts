import { createReadStream } from "node:fs";
import type { Readable } from "node:stream";
import { formatLimit, MAX_FILE_BYTES } from "../../shared/manifest/limits.ts";
import { type LocatedProblem, readDocuments, type SourceDocument } from "../../shared/manifest/read/documents.ts";
import { InputError, messageOf } from "../errors/errors.ts";
import type { Io } from "../terminal/io.ts";

export const STDIN = "-";
export const STDIN_NAME = "<stdin>";
export const HCL_FILE = /\.(tf|tofu)$/i;

const FILE_ERRORS: Record<string, string> = {
  ENOENT: "does not exist",
  ENOTDIR: "does not exist",
  EACCES: "may not be read; check its permissions",
};

export interface Input {
  documents: SourceDocument[];
  problems: LocatedProblem[];
}

export type ReadFile = (path: string) => Promise<Input>;

export async function readFile(io: Io, path: string): Promise<Input> {
  const file = path === STDIN ? STDIN_NAME : path;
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

export function whyUnreadable(error: unknown): string {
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
