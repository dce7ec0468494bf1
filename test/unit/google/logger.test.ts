import { expect, test } from "vitest";
import { cloudLogger } from "../../../shared/google/runtime/logger.ts";

test("each entry is one line with Cloud Logging's severity, whatever its text holds", () => {
  let output = "";
  const log = cloudLogger({ write: (line) => (output += line) });

  for (const level of ["info", "warn", "error"]) log[level]({ group: "p/l/web", reason: "Why" }, "100%s\nsure");

  expect(
    output
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toEqual(
    ["INFO", "WARNING", "ERROR"].map((severity) => ({
      severity,
      time: expect.stringMatching(/Z$/),
      group: "p/l/web",
      reason: "Why",
      message: "100%s\nsure",
    })),
  );
});
