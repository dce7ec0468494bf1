import { expect, test } from "vitest";
import { mostSerious } from "../../cli/errors/errors.ts";
import { styleOf } from "../../cli/terminal/style.ts";
import { table } from "../../cli/terminal/table.ts";
import { wrap } from "../../cli/terminal/wrap.ts";

test("a long table keeps every row, and its columns line up from top to bottom", () => {
  const rows = Array.from({ length: 250 }, (_, index) => [index === 249 ? "the-longest-name" : `vm-${index}`, "up"]);

  const [head, ...lines] = table(["NAME", "STATE"], rows, styleOf(false)).split("\n");

  expect(head).toBe("NAME              STATE");
  expect(lines).toEqual(rows.map(([name]) => `${name.padEnd(16)}  up`));
});

test("wrapping breaks at spaces and does not count colours", () => {
  const red = styleOf(true).red("two");
  expect(wrap(`one ${red} three\nfour`, 7)).toBe(`one ${red}\nthree\nfour`);
});

test("of several exit codes, a failure outranks being superseded, which outranks being held", () => {
  expect([mostSerious([3, 4, 1, 0]), mostSerious([3, 4, 0]), mostSerious([0, 3]), mostSerious([])]).toEqual([
    1, 4, 3, 0,
  ]);
});
