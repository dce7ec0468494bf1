import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Metafile } from "esbuild";

export const NOTICES_FILE = "THIRD-PARTY-NOTICES.txt";

const PACKAGE_FOLDER = /^.*node_modules\/(@[^/]+\/)?[^/]+/;
const LEGAL_FILE = /^(licen[cs]e|copying|notice)/i;

/** The licence and notice files of every package that has code in a bundle. */
export function noticesOf({ outputs }: Metafile, root: string): string {
  const folders = Object.values(outputs)
    .flatMap(({ inputs }) => Object.entries(inputs))
    .flatMap(([path, { bytesInOutput }]) => (bytesInOutput > 0 && PACKAGE_FOLDER.exec(path)?.[0]) || []);
  const notices = new Set([...new Set(folders)].map((folder) => noticeOf(resolve(root, folder))));
  const heading = "The files in this folder include code or data from these packages, bundled and minified.";
  return `${[heading, ...[...notices].sort()].join(`\n\n${"=".repeat(80)}\n`)}\n`;
}

function noticeOf(folder: string): string {
  const read = (file: string): string => readFileSync(join(folder, file), "utf8").trim();
  const { name, version, license, author } = JSON.parse(read("package.json"));
  const files = readdirSync(folder).sort();
  const legal = files.filter((file) => LEGAL_FILE.test(file));
  // A package with no licence file states its terms in its README.
  const texts = (legal.length > 0 ? legal : files.filter((file) => /^readme/i.test(file))).map(read);
  const by = author ? `, by ${author.name ?? author}` : "";
  return [`${name} ${version} (${license})${by}`, ...texts].join("\n\n");
}
