import { Document, visit } from "yaml";
import type { Io } from "./io.ts";
import { codeBlock } from "./markdown.ts";
import { printable, printableData } from "./printable.ts";
import { type Style, styleFor, styleOf, type Tone } from "./style.ts";

export const FORMATS = ["text", "json", "yaml", "markdown"] as const;
export type Format = (typeof FORMATS)[number];

/** Results go to standard output and all else to standard error. Nothing that passes here can steer a terminal. */
export class Output {
  readonly format: Format;
  private readonly io: Io;

  constructor(io: Io, format: Format) {
    this.io = io;
    this.format = format;
  }

  /**
   * The command's one result. `render` draws it for people, and must use only the printable copy it is given.
   * So must `inMarkdown`, which defaults to that drawing in a code block.
   */
  result<Value>(
    value: Value,
    render: (value: Value, style: Style) => string,
    inMarkdown = (shown: Value): string => fenced(render(shown, styleOf(false))),
  ): void {
    if (this.format === "json") this.print(JSON.stringify(value, null, 2));
    else if (this.format === "yaml") this.print(toYaml(value));
    else if (this.format === "markdown") this.write(inMarkdown(printableData(value)));
    else this.write(render(printableData(value), styleFor(this.io.stdout, this.io.env)));
  }

  /** A result that is a list of manifests: a JSON array, or else YAML documents. */
  documents(values: unknown[]): void {
    const text = this.format === "json" ? JSON.stringify(values, null, 2) : values.map(toYaml).join("---\n");
    this.print(this.format === "markdown" ? codeBlock(text, "yaml") : text);
  }

  /** Progress, warnings and advice. */
  note(text: string, tone?: Tone): void {
    const style = styleFor(this.io.stderr, this.io.env);
    this.io.stderr.write(`${tone ? style[tone](printable(text)) : printable(text)}\n`);
  }

  /** In a quoted JSON or YAML string, the escapes that `printable` writes read back as the same text. */
  private print(text: string): void {
    this.write(printable(text));
  }

  private write(text: string): void {
    if (text !== "") this.io.stdout.write(text.endsWith("\n") ? text : `${text}\n`);
  }
}

function fenced(text: string): string {
  return text && codeBlock(text);
}

/** YAML 1.1 readers take a bare `ON` or `2027-11-26` for something else, so those are quoted too. */
function toYaml(value: unknown): string {
  const options = { aliasDuplicateObjects: false, lineWidth: 0, compat: "yaml-1.1" } as const;
  const document = new Document(value, options);
  visit(document, {
    Scalar(_key, scalar) {
      if (typeof scalar.value === "string" && printable(scalar.value) !== scalar.value) scalar.type = "QUOTE_DOUBLE";
    },
  });
  return document.toString(options);
}
