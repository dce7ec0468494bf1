import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DROVER, inProject, inScratchFolder, runNode, secondsFor } from "./programs.ts";
import { median, versus } from "./report.ts";

const [MANIFESTS, ROUNDS] = [1000, 5];

/** The example's development base, with what it extends written in. */
const BODY = `${readFileSync(inProject("examples/fleet/base/dev.yaml"), "utf8").replace(/^.*\nspec:\n/s, "spec:\n")}\
  template: {from: search-base, image: projects/shop-images/global/images/search-7}
  rollout: {steps: [{canary: 1}, {bake: 10m}]}
`;

function writeFleets(folder) {
  writeFileSync(join(folder, "base.yaml"), `apiVersion: drover/v1\nkind: Defaults\n${BODY}`);
  return Object.entries({ extending: "extends: [../base.yaml]\n", whole: BODY }).map(([name, rest]) => {
    mkdirSync(join(folder, name));
    for (let index = 0; index < MANIFESTS; index++) {
      const metadata = `metadata: {name: app-${index}, project: shop-dev, location: europe-west3-a}`;
      writeFileSync(join(folder, name, `${index}.yaml`), `apiVersion: drover/v1\nkind: Group\n${metadata}\n${rest}`);
    }
    return join(folder, name);
  });
}

export const bases = {
  title: "`drover validate` on 1,000 manifests that extend one base",
  run: () =>
    inScratchFolder(async (folder) => {
      const fleets = writeFleets(folder);
      const seconds = [[], []];
      for (let round = 0; round < ROUNDS; round++) {
        for (const [index, fleet] of fleets.entries()) {
          seconds[index].push(await secondsFor(() => runNode([DROVER, "validate", "-f", fleet])));
        }
      }
      const [value, other] = seconds.map((all) => 1000 * median(all));
      return { rows: [versus("Time", { value, other, of: "written out", unit: "ms", atMost: 1.5 })] };
    }),
};
