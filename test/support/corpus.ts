import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe } from "vitest";

const root = process.env.DROVER_CORPUS;

/** A suite over public recordings, which live outside the project. */
export function describeCorpus(name, suite) {
  if (root) describe(name, suite);
  else describe.skip(`${name} (skipped: set DROVER_CORPUS to the folder of public recordings)`, suite);
}

export const corpusPath = (path) => join(root ?? "", path);
export const corpusText = (path) => readFileSync(corpusPath(path), "utf8");
export const corpusJson = (path) => JSON.parse(corpusText(path));
export const corpusFiles = (folder) => (root ? readdirSync(corpusPath(folder)).map((name) => join(folder, name)) : []);
