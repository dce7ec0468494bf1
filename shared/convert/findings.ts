import type { LocatedProblem, SourceDocument } from "../manifest/read/documents.ts";

/** A place in the input, and what its own tool calls the thing there. */
export interface Source {
  document: SourceDocument;
  path: (string | number)[];
  label: string;
}

export function within(source: Source, path: (string | number)[], label = source.label): Source {
  return { document: source.document, path: [...source.path, ...path], label };
}

/** What a conversion has to say besides its manifests. */
export class Findings {
  readonly problems: LocatedProblem[] = [];
  private readonly remarks = new Set<string>();
  private readonly faulty = new Set<Source>();
  private readonly skipped = new Set<string>();

  note(subject: string, message: string): void {
    this.remarks.add(`${subject}: ${message}`);
  }

  skip(kind: string | undefined): void {
    this.skipped.add(kind || "resources of no stated kind");
  }

  problem(source: Source, message: string): void {
    const { document, path, label } = source;
    this.faulty.add(source);
    const place = { file: document.file, ...document.locate(path) };
    // The place names the file already.
    const subject = label === document.file ? ":" : `. ${label.trim()}:`;
    this.problems.push({ ...place, path: [], message: `cannot be converted${subject} ${message}` });
  }

  hasProblem(source: Source): boolean {
    return this.faulty.has(source);
  }

  get notes(): string[] {
    const kinds = [...this.skipped].join(", ");
    const skipped = kinds
      ? [`Skipped, as Drover manages only groups, autoscalers and per-instance configs: ${kinds}`]
      : [];
    return [...this.remarks, ...skipped];
  }
}
