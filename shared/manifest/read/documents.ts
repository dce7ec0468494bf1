import { LineCounter } from "yaml";
import { formatLimit, MAX_FILE_BYTES, MAX_YAML_BYTES } from "../limits.ts";
import type { Path } from "../problems.ts";
import type { Problem } from "../types.ts";
import { readJson } from "./json.ts";
import { offsetOf, type Reading } from "./source.ts";
import { readYaml } from "./yaml.ts";

/** Counted from 1. */
export interface Position {
  line: number;
  column: number;
}

export interface SourceDocument {
  file: string;
  value: unknown;
  /** Where a path was typed, or else the nearest block around it. */
  locate(path: Path): Position;
}

export type LocatedProblem = Problem & Position & { file: string };

/** Reads JSON or YAML. Empty documents are skipped, and each item of a top-level list is a document. */
export function readDocuments(text: string, file: string): { documents: SourceDocument[]; problems: LocatedProblem[] } {
  const source = text.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  const { roots, faults } = read(source);
  const positionOf = positionFinder(source);

  const documents = roots.flatMap(({ value, place }) => {
    const documentAt = (item: unknown, prefix: Path): SourceDocument => ({
      file,
      value: item,
      locate: (path) => positionOf(offsetOf(place(), [...prefix, ...path])),
    });
    return Array.isArray(value) ? value.map((item, index) => documentAt(item, [index])) : [documentAt(value, [])];
  });
  return {
    documents: documents.filter(({ value }) => value !== null),
    problems: faults.map(({ path, message, offset }) => ({ path, message, file, ...positionOf(offset) })),
  };
}

function read(text: string): Reading {
  const refuse = (message: string): Reading => ({ roots: [], faults: [{ path: [], offset: 0, message }] });
  if (text.length > MAX_FILE_BYTES) return refuse(`is larger than the limit of ${formatLimit(MAX_FILE_BYTES)}`);
  if (text.includes("\0")) return refuse("has NUL bytes, so it is UTF-16 or not text; save it as UTF-8");

  const json = readJson(text);
  if (!("notJson" in json)) return json;
  if (text.length <= MAX_YAML_BYTES) return readYaml(text);
  if (/^\s*[{[]/.test(text)) return { roots: [], faults: [json.notJson] };
  return refuse(`is larger than the limit of ${formatLimit(MAX_YAML_BYTES)} for YAML; split it, or use JSON`);
}

function positionFinder(text: string): (offset: number) => Position {
  const lines = new LineCounter();
  return (offset) => {
    if (lines.lineStarts.length === 0) {
      lines.addNewLine(0);
      for (const { index } of text.matchAll(/\n/g)) lines.addNewLine(index + 1);
    }
    const { line, col } = lines.linePos(offset);
    return { line, column: col };
  };
}
