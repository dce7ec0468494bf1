import { codeBlock, MAX_COMMENT_LENGTH, shortened, shortLine } from "../terminal/markdown.ts";
import { styleOf } from "../terminal/style.ts";
import { conclusion, linesOf, unlistedLines } from "./plan.ts";
import { bySubject, isHardRefusal, type PlanReport } from "./plan-report.ts";

const MAX_ROWS = 50;
const MAX_UNLISTED_LENGTH = 4000;
/** For a section's heading, its fences and its last line. */
const MARGIN = 2500;

/** A comment for a pull request. Only names that validation has passed stand outside a code block. */
export function renderPlanMarkdown(subjects: string[], report: PlanReport): string {
  const parts = bySubject(subjects, report)
    .map(([subject, own]) => ({ subject, own, lines: linesOf(own, styleOf(false)) }))
    .filter(({ lines }) => lines.length > 0)
    // If some must be left out, let it not be these.
    .sort((a, b) => Number(isGrave(b.own)) - Number(isGrave(a.own)));
  const rows = parts.slice(0, MAX_ROWS).map(({ subject, own }) => rowOf(subject, own));
  const unlisted = unlistedLines(report).join("\n");
  const blocks = [
    "### Drover plan",
    `**${shortLine(conclusion(subjects, report))}**`,
    ...(rows.length > 0 ? [table(rows, parts.length - rows.length)] : []),
    ...(unlisted ? [codeBlock(shortened(unlisted, MAX_UNLISTED_LENGTH))] : []),
  ];

  let room = MAX_COMMENT_LENGTH - blocks.join("\n\n").length;
  for (const [index, { subject, lines }] of parts.entries()) {
    if (room < 2 * MARGIN) {
      blocks.push(`The details of ${parts.length - index} more do not fit; \`-o text\` shows them.`);
      break;
    }
    // One long section may not crowd out all the others.
    const share = index === parts.length - 1 ? room - MARGIN : room / 2;
    const section = `#### \`${subject}\`\n\n${codeBlock(shortened(asDiff(lines), share), "diff")}`;
    blocks.push(section);
    room -= section.length + 2;
  }
  return blocks.join("\n\n");
}

function losesState({ changes }: PlanReport): boolean {
  return changes.some(({ loses = [] }) => loses.length > 0);
}

function isGrave(own: PlanReport): boolean {
  return own.refusals.length > 0 || losesState(own);
}

function rowOf(subject: string, own: PlanReport): (string | number)[] {
  const { changes, settings, forecasts, refusals, warnings } = own;
  const replaced = forecasts.reduce((sum, one) => sum + (one.kind === "vms" ? one.replaced : 0), 0);
  const freezes = forecasts.filter((one) => one.kind === "freeze");
  const notes = [
    refusals.some(isHardRefusal) && "**refused**",
    losesState(own) && "**destroys state**",
    !refusals.every(isHardRefusal) && "needs `--allow-destroy`",
    freezes.some(({ waits }) => waits) && "waits for a freeze",
    freezes.some(({ waits }) => !waits) && "**ignores a freeze**",
    warnings.length > 0 && "has warnings",
  ];
  return [`\`${subject}\``, changes.length, settings.length, replaced, notes.filter(Boolean).join(", ")];
}

function table(rows: (string | number)[][], rest: number): string {
  const head = [
    ["Name", "Changes in Compute", "Settings", "VMs replaced", "Notes"],
    ["---", "--:", "--:", "--:", "---"],
  ];
  const last = rest > 0 ? [[`and ${rest} more`, "", "", "", ""]] : [];
  return [...head, ...rows, ...last].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

/** A diff is coloured by the first character of each line, and marks a changed line with `!`. */
function asDiff(lines: string[]): string {
  const signFirst = (line: string): string => {
    const [, margin = "", sign = " ", rest = ""] = /^( *)(?:([-+~]) )?(.*)/s.exec(line) ?? [];
    return `${sign.replace("~", "!")} ${margin}${rest}`;
  };
  return lines.join("\n").split("\n").map(signFirst).join("\n");
}
