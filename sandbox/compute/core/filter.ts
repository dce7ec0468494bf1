import { type ApiError, invalid } from "./errors.ts";

export type Filter = (field: (dottedPath: string) => unknown) => boolean;

const COMPARISON = /^([\w.-]+)\s*(!=|<=|>=|[=<>:]|(?<=\s)(?:eq|ne)(?=\s))\s*/;
const QUOTED = /^"((?:[^"\\]|\\.)*)"|^'((?:[^'\\]|\\.)*)'/;

/** Reads a list filter in either of its forms, `name = "web"` and `name eq "web-.*"`, which cannot be mixed. */
export function parseFilter(text: string): Filter {
  return text.trim() === "" ? () => true : new FilterParser(text).whole();
}

class FilterParser {
  private readonly text: string;
  private rest: string;
  private readonly forms = new Set<"pattern" | "value">();

  constructor(text: string) {
    this.text = text;
    this.rest = text.trim();
  }

  whole(): Filter {
    const filter = this.allOf();
    if (this.rest !== "" || this.forms.size > 1) throw this.malformed();
    return filter;
  }

  private allOf(): Filter {
    const parts = [this.anyOf()];
    while (this.rest !== "" && !this.rest.startsWith(")")) {
      this.take(/^AND\b/);
      parts.push(this.anyOf());
    }
    return (field) => parts.every((part) => part(field));
  }

  // In Google's filters OR binds more tightly than AND.
  private anyOf(): Filter {
    const parts = [this.term()];
    while (this.take(/^OR\b/)) parts.push(this.term());
    return (field) => parts.some((part) => part(field));
  }

  private term(): Filter {
    if (this.take(/^NOT\b/)) {
      const negated = this.term();
      return (field) => !negated(field);
    }
    if (this.take(/^\(/)) {
      const inner = this.allOf();
      if (!this.take(/^\)/)) throw this.malformed();
      return inner;
    }
    const [, path, operator] = this.take(COMPARISON) ?? [];
    if (!path || !operator) throw this.malformed();
    const test = this.testFor(operator, this.literal());
    return (field) => test(String(field(path) ?? ""));
  }

  private literal(): string {
    const quoted = this.take(QUOTED);
    if (quoted) return (quoted[1] ?? quoted[2] ?? "").replace(/\\(["'])/g, "$1");
    let length = 0;
    let depth = 0;
    for (const character of this.rest) {
      if (character === "(") depth++;
      if (character === " " || (character === ")" && depth-- === 0)) break;
      length += character.length;
    }
    const literal = this.rest.slice(0, length);
    if (literal === "") throw this.malformed();
    this.rest = this.rest.slice(length).trimStart();
    return literal;
  }

  private testFor(operator: string, literal: string): (value: string) => boolean {
    const isPattern = operator === "eq" || operator === "ne";
    this.forms.add(isPattern ? "pattern" : "value");
    if (isPattern) {
      const pattern = this.pattern(literal);
      return (value) => pattern.test(value) === (operator === "eq");
    }
    const matches = (value: string): boolean =>
      literal.endsWith("*") ? value !== "" && value.startsWith(literal.slice(0, -1)) : value === literal;
    if (operator === "=" || operator === ":") return matches;
    if (operator === "!=") return (value) => !matches(value);
    return (value) => {
      const difference = magnitude(value) - magnitude(literal);
      return (
        (operator.endsWith("=") && difference === 0) || (operator.startsWith("<") ? difference < 0 : difference > 0)
      );
    };
  }

  private pattern(source: string): RegExp {
    try {
      return new RegExp(`^(?:${source})$`);
    } catch {
      throw this.malformed();
    }
  }

  private take(pattern: RegExp): RegExpExecArray | null {
    const match = pattern.exec(this.rest);
    if (match) this.rest = this.rest.slice(match[0].length).trimStart();
    return match;
  }

  private malformed(): ApiError {
    return invalid("filter", `'${this.text}'. Invalid list filter expression.`);
  }
}

function magnitude(numberOrTime: string): number {
  return Number.isNaN(Number(numberOrTime)) ? Date.parse(numberOrTime) : Number(numberOrTime);
}
