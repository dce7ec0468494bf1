import { MAX_NESTING } from "../limits.ts";
import { type Path, printable } from "../problems.ts";
import { isFields, valueAt } from "../values.ts";
import { type Fault, holdsText, type Place, REPEATED_KEY, type Reading, TOO_DEEP } from "./source.ts";

interface Visit {
  /** Changes as the scan goes on: copy it to keep it. */
  path: Path;
  offset: number;
  /** The value's first token. */
  token: string;
  repeated: boolean;
}

function endOfString(text: string, start: number): number {
  let end = start + 1;
  while (end < text.length && text[end] !== '"') end += text[end] === "\\" ? 2 : 1;
  return end + 1;
}

/** Visits each value, for what `JSON.parse` forgets: places, repeated keys and digits as typed. */
function* scan(text: string): Generator<Visit> {
  const tokens = /[{}[\]"]|[-+.\w]+/g;
  const path: Path = [];
  /** For each open object its keys, and for each open list its length. */
  const open: (Set<string> | number)[] = [];
  let key: { name: string; offset: number } | undefined;

  for (let match = tokens.exec(text); match; match = tokens.exec(text)) {
    const [token] = match;
    const parent = open.at(-1);
    if (token === "}" || token === "]") {
      open.pop();
      path.pop();
      continue;
    }
    if (token === '"') tokens.lastIndex = endOfString(text, match.index);
    if (parent instanceof Set && !key) {
      const quoted = text.slice(match.index, tokens.lastIndex);
      key = { name: quoted.includes("\\") ? JSON.parse(quoted) : quoted.slice(1, -1), offset: match.index };
      continue;
    }

    let repeated = false;
    if (typeof parent === "number") {
      path.push(parent);
      open[open.length - 1] = parent + 1;
    } else if (parent && key) {
      path.push(key.name);
      repeated = parent.has(key.name);
      parent.add(key.name);
    }
    yield { path, offset: key?.offset ?? match.index, token, repeated };
    key = undefined;
    if (token === "{" || token === "[") open.push(token === "{" ? new Set() : 0);
    else path.pop();
  }
}

function placesOf(text: string): Place {
  const branch: Place[] = [];
  for (const { path, offset } of scan(text)) {
    const place = { offset };
    const parent = branch[path.length - 1];
    if (parent) {
      parent.children ??= new Map();
      parent.children.set(path.at(-1) ?? "", place);
    }
    branch[path.length] = place;
  }
  return branch[0] ?? { offset: 0 };
}

/** Reads strict JSON, or says why the text is not that. */
export function readJson(text: string): Reading | { notJson: Fault } {
  const faults: Fault[] = [];
  const typedText: { path: Path; token: string }[] = [];
  let value: unknown;
  try {
    // The scan comes first, so that deep nesting is refused before it is built.
    for (const { path, offset, token, repeated } of /^\s*[{[]/.test(text) ? scan(text) : []) {
      if (path.length > MAX_NESTING) return { roots: [], faults: [{ path: [], offset, message: TOO_DEEP }] };
      if (repeated) faults.push({ path: [...path], offset, message: REPEATED_KEY });
      if (holdsText(path) && /^(?:[-\d]|true|false)/.test(token)) typedText.push({ path: [...path], token });
    }
    value = JSON.parse(text);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    const offset = Number(/at position (\d+)/.exec(error.message)?.[1] ?? 0);
    return { notJson: { path: [], offset, message: `is not valid JSON: ${printable(error.message, 160)}` } };
  }

  for (const { path, token } of typedText) {
    const parent = valueAt(value, path.slice(0, -1));
    if (isFields(parent)) parent[String(path.at(-1))] = token;
  }
  let places: Place | undefined;
  const place = () => {
    places ??= placesOf(text);
    return places;
  };
  return { roots: [{ value, place }], faults };
}
