// Zips the built functions for infra/. The same files give the same bytes, so an unchanged build redeploys nothing.
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { zipSync } from "fflate";

const folder = process.argv[2] ?? "dist/functions";
if (!existsSync(join(folder, "package.json"))) {
  console.error(`${folder} holds no build. Run \`npm run build\` first.`);
  process.exit(1);
}

const files = readdirSync(folder, { recursive: true, encoding: "utf8" })
  .filter((name) => !name.startsWith("node_modules") && statSync(join(folder, name)).isFile())
  .sort()
  .map((name) => [name, readFileSync(join(folder, name))]);

writeFileSync(`${folder}.zip`, zipSync(Object.fromEntries(files), { mtime: "2000-01-01T00:00" }));
console.log(`${folder}.zip`);
