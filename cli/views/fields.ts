import type { FieldChange } from "../../shared/model/status.ts";
import type { Style } from "../style.ts";

/** One line of a diff. Values are JSON, so that absent, empty and zero all look different. */
export function renderField({ path, from, to }: FieldChange, style: Style): string {
  const [before, after] = [from, to].map((value) => JSON.stringify(value));
  if (from === undefined || from === null) return style.green(`+ ${path}: ${after}`);
  if (to === undefined || to === null) return style.red(`- ${path}: ${before}`);
  return `${style.yellow("~")} ${path}: ${style.red(`${before}`)} → ${style.green(`${after}`)}`;
}
