const numbers = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

/** Whole numbers in full, and others to three digits. */
export function figure(value, unit = "") {
  const text = Number.isInteger(value) ? value.toLocaleString("en-US") : numbers.format(value);
  return unit ? `${text} ${unit}` : text;
}

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

const asFraction = (ratio) => (ratio > 0 && ratio <= 1 / 20 ? `1/${figure(1 / ratio)}` : figure(ratio));

/**
 * A row that sets Drover's `value` beside `other`, which is `of` something. The ratio must be `atMost` a number, or
 * `below` one. With neither, the row only informs. A `stricter` row is another reading of a target that has its own row.
 */
export function versus(measure, { value, other, of, unit, atMost, below, stricter }) {
  const ratio = value / other;
  const row = {
    measure,
    drover: figure(value, unit),
    beside: `${figure(other, unit)} (${of})`,
    ratio: asFraction(ratio),
  };
  if (atMost !== undefined) return { ...row, target: `≤ ${asFraction(atMost)}`, met: ratio <= atMost, stricter };
  if (below !== undefined) return { ...row, target: `< ${asFraction(below)}`, met: ratio < below };
  return row;
}

/** A row with a target of its own, in the same unit as its value. */
export function alone(measure, { value, unit, atMost, below, exactly }) {
  const row = { measure, drover: figure(value, unit) };
  if (atMost !== undefined) return { ...row, target: `≤ ${figure(atMost, unit)}`, met: value <= atMost };
  if (below !== undefined) return { ...row, target: `< ${figure(below, unit)}`, met: value < below };
  if (exactly !== undefined) return { ...row, target: figure(exactly, unit), met: value === exactly };
  return row;
}

export function markdownTable([heading, ...rows]) {
  const line = (cells) => `| ${cells.join(" | ")} |`;
  return [line(heading), `|${"---|".repeat(heading.length)}`, ...rows.map(line)].join("\n");
}

export function resultsTable(rows) {
  const cells = rows.map(({ measure, drover, beside = "", ratio = "", target = "", met }) => {
    const verdict = met === undefined ? "" : met ? "met" : "**missed**";
    return [measure, drover, beside, ratio, target, verdict];
  });
  return markdownTable([["Measure", "Drover", "Beside", "Ratio", "Target", "Result"], ...cells]);
}
