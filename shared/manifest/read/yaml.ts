import { Composer, CST, type Document, type ErrorCode, Lexer, Parser, type YAMLError } from "yaml";
import { formatCount, MAX_DOCUMENTS, MAX_NESTING, MAX_YAML_LINES, MAX_YAML_TOKENS } from "../limits.ts";
import { printable } from "../problems.ts";
import { type Fault, PastLimit, type Reading, TOO_DEEP, TOO_MANY_DOCUMENTS } from "./source.ts";
import { YamlValues } from "./yaml-values.ts";

/** Beside the open blocks, the parser's stack holds the document and the value being read. */
const MAX_STACK = MAX_NESTING + 2;

const PLAIN_ESCAPES = 'nrt"\\/ \n';

function tooMany(limit: number, what: string, offset: number): PastLimit {
  const message = `has more than ${formatCount(limit)} ${what}, which is the limit for YAML; split it, or use JSON`;
  return new PastLimit(message, offset);
}

function refuseTooManyLines(text: string): void {
  let lines = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) {
    if (++lines > MAX_YAML_LINES) throw tooMany(MAX_YAML_LINES, "lines", at);
  }
}

/** Any but the plainest escape may be an error of its own to the parser, so it counts as a token. */
function tokensIn(lexeme: string): number {
  if (/^\s*$|^#/.test(lexeme)) return 0;
  if (!lexeme.startsWith('"')) return 1;
  let tokens = 1;
  for (let at = lexeme.indexOf("\\"); at >= 0; at = lexeme.indexOf("\\", at + 2)) {
    if (!PLAIN_ESCAPES.includes(lexeme.charAt(at + 1))) tokens += 1;
  }
  return tokens;
}

/** Splitting the text costs little beside parsing it, so a file that is too dense is refused before any is parsed. */
function lexemesOf(text: string): string[] {
  const lexemes: string[] = [];
  let [tokens, documents, offset] = [0, 0, 0];
  for (const lexeme of new Lexer().lex(text)) {
    lexemes.push(lexeme);
    if (lexeme === CST.SCALAR || lexeme === CST.DOCUMENT || lexeme === CST.FLOW_END) continue;
    if (lexeme === "---" && ++documents > MAX_DOCUMENTS) throw new PastLimit(TOO_MANY_DOCUMENTS, offset);
    tokens += tokensIn(lexeme);
    if (tokens > MAX_YAML_TOKENS) throw tooMany(MAX_YAML_TOKENS, "keys, values and punctuation marks", offset);
    offset += lexeme.length;
  }
  return lexemes;
}

/** Checks nesting as the text is read, before anything recurses into it. */
function* tokensOf(text: string): Generator<CST.Token> {
  refuseTooManyLines(text);
  const parser = new Parser();
  for (const lexeme of lexemesOf(text)) {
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
  // The library makes an Error of every fault, and most of their cost is in stack traces that are never shown.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    for (const document of composer.compose(tokensOf(text), true, text.length)) {
      const error = firstSyntaxError(document);
      if (error) faults.push(syntaxFault(error, text));
      if (error || !document.contents) continue;
      roots.push(values.read(document.contents));
    }
  } catch (error) {
    if (!(error instanceof PastLimit)) throw error;
    return error.asReading();
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
  return { roots, faults: [...faults, ...values.faults] };
}
