import { printable } from "../problems.ts";
import { isFields, valueAt } from "../values.ts";
import { type Block, type Outline, outlineOf } from "./json-outline.ts";
import { type Fault, PastLimit, type Reading } from "./source.ts";

const NO_OUTLINE: Outline = { place: { offset: 0 }, repeats: [], typedText: [] };

/** Reads strict JSON, or says why the text is not that. */
export function readJson(text: string): Reading | { notJson: Fault } {
  try {
    // The outline comes first, so that what is too deep or too dense is refused before it is built.
    const { place, repeats, typedText } = /^\s*[{[]/.test(text) ? outlineOf(text) : NO_OUTLINE;
    const value: unknown = JSON.parse(text);
    for (const { block, key, token } of typedText) {
      const fields = valueOfBlock(value, block);
      if (isFields(fields)) fields[key] = token;
    }
    return { roots: [{ value, place }], faults: repeats };
  } catch (error) {
    if (error instanceof PastLimit) return error.asReading();
    if (!(error instanceof SyntaxError)) throw error;
    const offset = Number(/at position (\d+)/.exec(error.message)?.[1] ?? 0);
    return { notJson: { path: [], offset, message: `is not valid JSON: ${printable(error.message, 160)}` } };
  }
}

function valueOfBlock(root: unknown, { parent, part }: Block): unknown {
  return parent ? valueAt(valueOfBlock(root, parent), [part]) : root;
}
