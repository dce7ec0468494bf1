import { execFileSync } from "node:child_process";
import { posix } from "node:path";
import { build } from "esbuild";
import { LAST_RELEASE } from "./last-release.ts";

const VIEWS = `
  export { describeGroup, describeHistory } from "./shared/decide/describe.ts";
  export { outcomeOf } from "./shared/decide/outcome.ts";
  export { summarize } from "./shared/model/summary.ts";`;

const fromHistory = {
  name: "from-history",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^\..*\.ts$/ }, ({ path, importer }) => ({
      namespace: "released",
      path: posix.join(posix.dirname(importer), path),
    }));
    onLoad({ filter: /./, namespace: "released" }, ({ path }) => ({
      contents: execFileSync("git", ["show", `${LAST_RELEASE}:${path}`]),
      loader: "ts",
      resolveDir: ".",
    }));
  },
};

/** What the last release tells people about a record. */
export async function releasedViews() {
  const { outputFiles } = await build({
    stdin: { contents: VIEWS },
    plugins: [fromHistory],
    bundle: true,
    format: "esm",
    write: false,
  });
  return import(`data:text/javascript;base64,${Buffer.from(outputFiles[0].contents).toString("base64")}`);
}
