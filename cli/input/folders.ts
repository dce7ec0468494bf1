import { createReadStream } from "node:fs";
import { readdir, realpath, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";

const DATA_FILE = /^[^.].*\.(ya?ml|json)$/i;
const IGNORED_FOLDER = /^(\.|node_modules$)/;

/** The look for skipped manifests is a courtesy, and must stay quick in a home folder. */
const MAX_FILES_AND_FOLDERS_SEEN = 2000;
const BYTES_SEEN = 64 * 1024;

export interface Listing {
  /** Each list is of paths, in name order. */
  data: string[];
  others: string[];
  subfolders: string[];
}

export async function listFolder(folder: string): Promise<Listing> {
  const entries = await readdir(folder, { withFileTypes: true });
  const listing: Listing = { data: [], others: [], subfolders: [] };
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = join(folder, entry.name);
    if (!(entry.isDirectory() || (entry.isSymbolicLink() && (await isFolder(path))))) {
      listing[DATA_FILE.test(entry.name) ? "data" : "others"].push(path);
    } else if (!IGNORED_FOLDER.test(entry.name)) listing.subfolders.push(path);
  }
  return listing;
}

export async function isFolder(path: string): Promise<boolean> {
  return (await stat(path).catch(() => undefined))?.isDirectory() ?? false;
}

/** The folder and then all below it. Each comes once, however many links lead to it. */
export async function* walk(folder: string, list = listFolder, seen = new Set<string>()): AsyncGenerator<Listing> {
  const real = await realpath(folder);
  if (seen.has(real)) return;
  seen.add(real);
  const listing = await list(folder);
  yield listing;
  for (const subfolder of listing.subfolders) yield* walk(subfolder, list, seen);
}

/** The subfolders of `folder` that hold a manifest of Drover's which is not among the files that were `read`. */
export async function skippedSubfolders(folder: string, read: Set<string>): Promise<string[]> {
  const listIfAllowed = (path: string): Promise<Listing> =>
    listFolder(path).catch(() => ({ data: [], others: [], subfolders: [] }));
  const seen = new Set([await realpath(folder)]);
  let looks = 0;
  async function holdsManifest(subfolder: string): Promise<boolean> {
    for await (const { data } of walk(subfolder, listIfAllowed, seen)) {
      if (++looks > MAX_FILES_AND_FOLDERS_SEEN) return false;
      for (const file of data.filter((one) => !read.has(resolve(one)))) {
        if (++looks <= MAX_FILES_AND_FOLDERS_SEEN && (await isManifest(file))) return true;
      }
    }
    return false;
  }

  const skipped: string[] = [];
  for (const subfolder of (await listIfAllowed(folder)).subfolders) {
    if (await holdsManifest(subfolder).catch(() => false)) skipped.push(subfolder);
  }
  return skipped;
}

async function isManifest(file: string): Promise<boolean> {
  // Opening a named pipe would wait for a writer.
  if (!(await stat(file).catch(() => undefined))?.isFile()) return false;
  const start = await text(createReadStream(file, { end: BYTES_SEEN })).catch(() => "");
  return /apiVersion["']?\s*:\s*["']?drover\/v1/.test(start);
}
