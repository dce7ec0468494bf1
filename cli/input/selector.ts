import { readSelector, SELECTOR_RULE, type Selects } from "../../shared/manifest/selector.ts";
import { InputError } from "../errors/errors.ts";

export function parseSelector(text: string): Selects {
  const read = readSelector(text);
  if ("badTerm" in read) throw new InputError(`--selector has "${read.badTerm}", but ${SELECTOR_RULE}.`);
  return read.selects;
}
