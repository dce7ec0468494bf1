import { realpath } from "node:fs/promises";
import { dirname, isAbsolute, join } from "node:path";
import { type Path, show } from "../../shared/manifest/problems.ts";
import type { LocatedProblem, SourceDocument } from "../../shared/manifest/read/documents.ts";
import { layered } from "../../shared/manifest/read/layers.ts";
import { type Fields, isFields } from "../../shared/manifest/values.ts";
import { type Input, type ReadFile, STDIN_NAME } from "./read-file.ts";

const MAX_DEPTH = 10;
const MAX_BASES = 20;

/** A file's bases and then itself, and how many files deep that is. */
interface Base {
  /** A base that several share comes once, under them all, so that it undoes none of their changes. */
  layers: SourceDocument[];
  depth: number;
}

/** The documents with their bases laid under them, and without the `Defaults`, which are never applied alone. */
export async function resolveBases(documents: SourceDocument[], read: ReadFile): Promise<Input> {
  const resolver = new Resolver(read);
  const resolved: SourceDocument[] = [];
  for (const document of documents.filter((one) => !isDefaults(one))) {
    const own = isFields(document.value) && document.value.kind !== "Pipeline" ? document.value : {};
    if (own.extends === undefined) resolved.push(document);
    else {
      const whole = await resolver.withBases(document, []);
      if (whole) resolved.push(layered(whole.layers, document));
    }
  }
  return { documents: resolved, problems: resolver.problems };
}

export function isDefaults({ value }: SourceDocument): boolean {
  return isFields(value) && value.kind === "Defaults" && value.apiVersion === "drover/v1";
}

/** It reads each base once. One that has a problem is undefined, and so is all that extends it. */
class Resolver {
  readonly problems: LocatedProblem[] = [];
  private readonly realPaths = new Map<string, string | undefined>();
  private readonly bases = new Map<string, Base | undefined>();

  constructor(private readonly read: ReadFile) {}

  /** `chain` has the bases that lead here. */
  async withBases(document: SourceDocument, chain: { real: string; file: string }[]): Promise<Base | undefined> {
    const named = (document.value as Fields).extends ?? [];
    const entries = Array.isArray(named) ? named : [named];
    const refuse = (path: Path, message: string): undefined => {
      this.problems.push({ file: document.file, ...document.locate(path), path, message });
    };
    if (entries.length > MAX_BASES)
      return refuse(["extends"], `names more than ${MAX_BASES} files, which is the limit`);

    const bases: Base[] = [];
    for (const [index, entry] of entries.entries()) {
      const base = await this.baseNamed(entry, document.file, chain);
      if (typeof base === "string") return refuse(Array.isArray(named) ? ["extends", index] : ["extends"], base);
      if (!base) return undefined;
      bases.push(base);
    }
    return {
      layers: [...new Set(bases.flatMap(({ layers }) => layers)), document],
      depth: 1 + Math.max(0, ...bases.map(({ depth }) => depth)),
    };
  }

  /** A string says what is wrong with the entry. */
  private async baseNamed(
    entry: unknown,
    from: string,
    chain: { real: string; file: string }[],
  ): Promise<Base | string | undefined> {
    if (typeof entry !== "string" || entry === "")
      return `is ${show(entry)}, but must be a file's path, such as ../base/dev.yaml`;
    if (from === STDIN_NAME && !isAbsolute(entry)) {
      return `is ${show(entry)}, but standard input has no folder to start from; give the file with -f, or an absolute path`;
    }
    const file = isAbsolute(entry) ? entry : join(dirname(from), entry);
    if (!this.realPaths.has(file)) this.realPaths.set(file, await realpath(file).catch(() => undefined));
    const real = this.realPaths.get(file);
    if (!real)
      return `is ${show(entry)}, but ${file} does not exist; a path starts from the folder of the file that has it`;
    const circle = chain.findIndex((link) => link.real === real);
    if (circle >= 0)
      return `makes a circle (${[...chain.slice(circle).map((link) => link.file), file].join(" → ")}); remove one of those`;

    const tooDeep = `makes a chain of more than ${MAX_DEPTH} bases, which is the limit; merge some of them`;
    if (chain.length >= MAX_DEPTH) return tooDeep;
    if (!this.bases.has(real)) {
      const { documents, problems } = await this.read(file);
      const [only, ...others] = documents;
      this.problems.push(...problems);
      if (problems.length === 0 && (!only || others.length > 0 || !isDefaults(only))) {
        return `is ${show(entry)}, which must hold one document, with apiVersion: drover/v1 and kind: Defaults`;
      }
      this.bases.set(
        real,
        only && problems.length === 0 ? await this.withBases(only, [...chain, { real, file }]) : undefined,
      );
    }
    const base = this.bases.get(real);
    return base && chain.length + base.depth > MAX_DEPTH ? tooDeep : base;
  }
}
