import { Composer, type CST, type Document, type ErrorCode, Lexer, Parser, type YAMLError } from "yaml";
import { MAX_NESTING } from "../limits.ts";
import { printable } from "../problems.ts";
import { type Fault, type Reading, TOO_DEEP } from "./source.ts";
import { PastLimit, YamlValues } from "./yaml-values.ts";

/** Beside the open blocks, the parser's stack holds the document and the value being read. */
const MAX_STACK = MAX_NESTING + 2;

/** Checks nesting as the text is read, before anything recurses into it. */
function* tokensOf(text: string): Generator<CST.Token> {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      yield token;
      // The parser has lost its place, and would make an error of everything that follows.
      if (token.type === "error") return;
    }
    if (parser.stack.length > MAX_STACK) throw new PastLimit(TOO_DEEP, parser.offset);
  }
  yield* parser.end();
}

/** What a line that fails to parse looks like, for the mistakes that the library's message would not explain. */
const LIKELY_CAUSES: [line: RegExp, message: string][] = [
  [/^ *\t/, "is indented with a tab; YAML needs spaces"],
  [/(?:^ *|[:-])\u00a0/, "has a no-break space, as copied from a page; use a plain one"],
  [/^ *```/, "has a Markdown code fence; remove the lines with ```"],
  [/^ *\/[/*]/, "has a // or /* comment; start comments with #"],
  [/^(?:<{7}|={7}|>{7})/, "has a merge conflict marker; resolve the conflict"],
  [/(?:: |- |\[)\*(?![a-z])/i, "has a value that starts with *; put it in quotes"],
];

const BY_CODE: Partial<Record<ErrorCode, string>> = {
  BLOCK_AS_IMPLICIT_KEY: 'check the indentation here, and quote any value that has ": " in it',
  MULTILINE_IMPLICIT_KEY: "a key needs a colon and a space after it",
};

function syntaxFault({ code, message, pos: [offset] }: YAMLError, text: string): Fault {
  const line = text.slice(text.lastIndexOf("\n", offset) + 1, offset + 200).split("\n")[0] ?? "";
  const likely = LIKELY_CAUSES.find(([pattern]) => pattern.test(line))?.[1];
  return { path: [], offset, message: likely ?? `is not valid YAML: ${BY_CODE[code] ?? printable(message, 160)}` };
}

/** What follows a syntax error is mostly its echo, so each document gives only its first. */
function firstSyntaxError({ errors, warnings }: Document.Parsed): YAMLError | undefined {
  // An unknown tag, such as !secret, would otherwise be dropped and its argument taken for the value.
  return errors[0] ?? warnings.find(({ code }) => code === "TAG_RESOLVE_FAILED");
}

export function readYaml(text: string): Reading {
  // The core schema leaves ON, OFF and dates as text. The library's check for repeated keys is quadratic.
  const composer = new Composer({ schema: "core", resolveKnownTags: false, uniqueKeys: false, merge: false });
  const values = new YamlValues();
  const roots: Reading["roots"] = [];
  const faults: Fault[] = [];
  try {
    for (const document of composer.compose(tokensOf(text), true, text.length)) {
      const error = firstSyntaxError(document);
      if (error) faults.push(syntaxFault(error, text));
      if (error || !document.contents) continue;
      const { value, place } = values.read(document.contents);
      roots.push({ value, place: () => place });
    }
  } catch (error) {
    if (!(error instanceof PastLimit)) throw error;
    return { roots: [], faults: [{ path: [], offset: error.offset, message: error.message }] };
  }
  return { roots, faults: [...faults, ...values.faults] };
}
