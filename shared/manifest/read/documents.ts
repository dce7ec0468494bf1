import { formatLimit, MAX_DOCUMENTS, MAX_FILE_BYTES, MAX_YAML_BYTES } from "../limits.ts";
import type { Path } from "../problems.ts";
import type { Problem } from "../types.ts";
import { readJson } from "./json.ts";
import { offsetOf, type Reading, TOO_MANY_DOCUMENTS } from "./source.ts";
import { readYaml } from "./yaml.ts";

const NEWLINE = 10;
const STRETCH = 256;

/** Counted from 1. */
export interface Position {
  line: number;
  column: number;
}

export interface SourceDocument {
  file: string;
  value: unknown;
  /** Where a path was typed, or else the nearest block around it. It has `file` if that is one of the document's bases. */
  locate(path: Path): Position & { file?: string };
}

export type LocatedProblem = Problem & Position & { file: string };

/** Reads JSON or YAML. Empty documents are skipped, and each item of a top-level list is a document. */
export function readDocuments(text: string, file: string): { documents: SourceDocument[]; problems: LocatedProblem[] } {
  const source = withPlainNewlines(text.replace(/^\uFEFF/, ""));
  const { roots, faults } = withinDocumentLimit(read(source));
  const positionOf = positionFinder(source);

  const documents = roots.flatMap(({ value, place }) => {
    const documentAt = (item: unknown, prefix: Path): SourceDocument => ({
      file,
      value: item,
      locate: (path) => positionOf(offsetOf(place, [...prefix, ...path])),
    });
    return Array.isArray(value) ? value.map((item, index) => documentAt(item, [index])) : [documentAt(value, [])];
  });
  return {
    documents: documents.filter(({ value }) => value !== null),
    problems: faults.map(({ path, message, offset }) => ({ path, message, file, ...positionOf(offset) })),
  };
}

/** Only YAML minds them, and JSON may be too large to copy. */
function withPlainNewlines(text: string): string {
  return text.length <= MAX_YAML_BYTES * 2 ? text.replace(/\r\n?/g, "\n") : text;
}

function refuse(message: string): Reading {
  return { roots: [], faults: [{ path: [], offset: 0, message }] };
}

function withinDocumentLimit(reading: Reading): Reading {
  const count = reading.roots.reduce((sum, { value }) => sum + (Array.isArray(value) ? value.length : 1), 0);
  return count > MAX_DOCUMENTS ? refuse(TOO_MANY_DOCUMENTS) : reading;
}

function read(text: string): Reading {
  if (text.length > MAX_FILE_BYTES) return refuse(`is larger than the limit of ${formatLimit(MAX_FILE_BYTES)}`);
  if (text.includes("\0")) return refuse("has NUL bytes, so it is UTF-16 or not text; save it as UTF-8");

  const json = readJson(text);
  if (!("notJson" in json)) return json;
  if (text.length <= MAX_YAML_BYTES) return readYaml(text);
  if (/^\s*[{[]/.test(text)) return { roots: [], faults: [json.notJson] };
  return refuse(`is larger than the limit of ${formatLimit(MAX_YAML_BYTES)} for YAML; split it, or use JSON`);
}

/** Lines are counted once for each stretch of the text, since a list of them all can take more memory than the text. */
function positionFinder(text: string): (offset: number) => Position {
  const [lines, lineStarts] = [[1], [0]];
  function countTo(stretch: number, offset: number): { line: number; lineStart: number } {
    let [line = 1, lineStart = 0] = [lines[stretch], lineStarts[stretch]];
    for (let at = stretch * STRETCH; at < offset; at += 1) {
      if (text.charCodeAt(at) !== NEWLINE) continue;
      line += 1;
      lineStart = at + 1;
    }
    return { line, lineStart };
  }
  return (offset) => {
    const stretch = Math.floor(offset / STRETCH);
    while (lines.length <= stretch) {
      const { line, lineStart } = countTo(lines.length - 1, lines.length * STRETCH);
      lines.push(line);
      lineStarts.push(lineStart);
    }
    const { line, lineStart } = countTo(stretch, offset);
    return { line, column: offset - lineStart + 1 };
  };
}
