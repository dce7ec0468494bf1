// Users' text goes into Markdown only inside a code block, where no link, mention, image or HTML is read.

/** GitHub refuses a comment of over 65,536 characters. This leaves room for a line or two of the sender's own. */
export const MAX_COMMENT_LENGTH = 60_000;
const MAX_LINE_LENGTH = 1000;

/** The fence is longer than any run of backticks in the text, so the text cannot close it. */
export function codeBlock(text: string, language = "text"): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text.replace(/\n$/, "")}\n${fence}`;
}

/** As many of the lines as fit in `room` characters, then a count of the rest. */
export function shortened(text: string, room: number): string {
  const lines = text.split("\n").map(shortLine);
  let used = 0;
  const kept = lines.filter((line) => {
    used += line.length + 1;
    return used <= room;
  });
  const rest = lines.length - kept.length;
  return [...kept, ...(rest > 0 ? [`… ${rest} more lines do not fit; -o text shows them`] : [])].join("\n");
}

export function shortLine(line: string): string {
  if (line.length <= MAX_LINE_LENGTH) return line;
  return `${line.slice(0, MAX_LINE_LENGTH)}… (${line.length - MAX_LINE_LENGTH} more characters)`;
}
