import { fullUrl } from "../../shared/manifest/links.ts";
import type { FieldChange } from "../../shared/model/status.ts";
import type { Style } from "../terminal/style.ts";

/** JSON, so that absent, empty and zero all look different, but without the start that every link shares. */
export function renderValue(value: unknown): string {
  return JSON.stringify(value)?.replaceAll(fullUrl(""), "") ?? "nothing";
}

/** One line of a diff. */
export function renderField({ path, from, to }: FieldChange, style: Style): string {
  const before = renderValue(from);
  const after = renderValue(to);
  if (from === undefined || from === null) return style.green(`+ ${path}: ${after}`);
  if (to === undefined || to === null) return style.red(`- ${path}: ${before}`);
  return `${style.yellow("~")} ${path}: ${style.red(before)} → ${style.green(after)}`;
}
