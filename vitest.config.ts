import { defineConfig } from "vitest/config";
import { type TestFile, testFiles } from "./test/support/test-files.ts";

const files = testFiles();
const paths = (wanted: (file: TestFile) => boolean): string[] => files.filter(wanted).map(({ path }) => path);

/** These take turns in one process for each core, so that the engine is loaded and optimized once. */
const sharing = paths(({ startsPrograms, patchesGlobals }) => !startsPrograms && !patchesGlobals);

export default defineConfig(({ mode }) => {
  const isQuick = mode === "quick";
  const common = {
    // Google's libraries probe the metadata address unless told not to.
    env: { METADATA_SERVER_DETECTION: "none" },
    testTimeout: 120_000,
    hookTimeout: 180_000,
    // The default of one second is a race on a busy machine.
    expect: { poll: { timeout: 30_000 } },
    ...(isQuick && { setupFiles: "test/support/sample.ts", provide: { sampled: paths((file) => file.playsCloud) } }),
  };
  const leftOut = isQuick ? paths((file) => file.startsPrograms) : [];
  return {
    test: {
      globalSetup: isQuick ? [] : "test/support/build-once.ts",
      maxWorkers: "100%",
      projects: [
        { test: { ...common, name: "isolated", include: ["test/**/*.test.ts"], exclude: [...sharing, ...leftOut] } },
        { test: { ...common, name: "shared", include: sharing, isolate: false } },
      ],
    },
  };
});
