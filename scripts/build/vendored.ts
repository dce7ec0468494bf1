import { FRAMEWORK } from "./functions-package.ts";

/**
 * Packages that are loaded by name while the code runs, with their entry points. Whole, they take over 50 MB, so each is
 * bundled into `dist/node_modules`, where Node finds it from `dist/cli` and `dist/functions`. A deployment installs
 * the originals.
 */
export const VENDORED: Record<string, Record<string, string>> = {
  "date-holidays": { index: "date-holidays" },
  [FRAMEWORK]: { index: "scripts/build/framework-exports.ts", main: `node_modules/${FRAMEWORK}/build/src/main.js` },
  // The framework imports it in a way that no bundler can follow.
  "read-package-up": { index: "read-package-up" },
};
