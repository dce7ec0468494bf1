// Sorts the test files by what they and their helpers use, so that no list of them is kept by hand.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const RELATIVE_IMPORT = /(?:from |import\()"(\.[^"]+\.ts)"/g;

const TRAITS = {
  /** The built command, an emulator, a browser, OpenTofu, git and the like. */
  startsPrograms: /"node:child_process"|"playwright-core"|sandbox\/emulators\/(google-emulator|start)|emulators\.ts"/,
  /** What it changes could reach the next file in the same process. */
  patchesGlobals: /\bvi\.(mock|doMock|stub|useFakeTimers|spyOn\((globalThis|process|\w+\.prototype))/,
  /** It plays hours of the engine against the simulator, which is where the time goes. */
  playsCloud: /\b(sandboxWith|cliSandbox|startSandbox|new Cloud|new World)\(/,
};

export type TestFile = { path: string } & Record<keyof typeof TRAITS, boolean>;

export function testFiles(): TestFile[] {
  const paths = readdirSync(join(ROOT, "test"), { recursive: true, encoding: "utf8" }).map((path) =>
    join("test", path),
  );
  const sources = new Map(
    paths.filter((path) => path.endsWith(".ts")).map((path) => [path, readFileSync(join(ROOT, path), "utf8")]),
  );

  /** The file's source, then that of each file under test/ that it imports, directly or not. */
  function withHelpers(path: string, seen = new Set<string>()): string {
    const source = sources.get(path);
    if (source === undefined || seen.has(path)) return "";
    seen.add(path);
    const imported = Array.from(source.matchAll(RELATIVE_IMPORT), ([, target]) => join(dirname(path), target));
    return source + imported.map((helper) => withHelpers(helper, seen)).join("");
  }

  return paths
    .filter((path) => path.endsWith(".test.ts"))
    .map((path) => {
      const source = withHelpers(path);
      return { path, ...Object.fromEntries(Object.entries(TRAITS).map(([name, sign]) => [name, sign.test(source)])) };
    });
}
