// Fails if folders under the given roots import each other, directly or through others. Type-only imports count.
// dependency-cruiser's own folder scope misses a cycle between a folder and its parent's loose files.
import { cruise } from "dependency-cruiser";

/** For each folder, the folders that it imports, with one such import as evidence. */
type Graph = Map<string, Map<string, string>>;

/** Where two files' paths part: `a/b/` stands for all that is under it, and `a/*` for the loose files of `a`. */
function partingFolders(from: string, to: string): [string, string] | undefined {
  const foldersOf = (file: string): string[] => [...(file.match(/[^/]+\//g) ?? []), "*"];
  const [source, target] = [foldersOf(from), foldersOf(to)];
  const depth = source.findIndex((name, index) => name !== target[index]) + 1;
  return depth === 0 ? undefined : [source.slice(0, depth).join(""), target.slice(0, depth).join("")];
}

async function readGraph(roots: string[]): Promise<Graph> {
  const { output } = await cruise(roots, { tsPreCompilationDeps: true, includeOnly: `^(${roots.join("|")})/` });
  if (typeof output === "string") throw new Error(output);
  const graph: Graph = new Map();
  for (const { source, dependencies } of output.modules) {
    for (const { resolved } of dependencies) {
      const [from, to] = partingFolders(source, resolved) ?? [];
      if (from && to) graph.set(from, (graph.get(from) ?? new Map()).set(to, `${source} imports ${resolved}`));
    }
  }
  return graph;
}

function findCycles(graph: Graph): string[][] {
  const cycles: string[][] = [];
  const visited = new Set<string>();
  function visit(folder: string, path: string[]): void {
    if (path.includes(folder)) cycles.push([...path.slice(path.indexOf(folder)), folder]);
    if (visited.has(folder)) return;
    visited.add(folder);
    for (const next of graph.get(folder)?.keys() ?? []) visit(next, [...path, folder]);
  }
  for (const folder of graph.keys()) visit(folder, []);
  return cycles;
}

const graph = await readGraph(process.argv.slice(2));
for (const cycle of findCycles(graph)) {
  const imports = cycle.slice(0, -1).map((folder, index) => graph.get(folder)?.get(cycle[index + 1] ?? ""));
  console.error([`error: folders form a cycle: ${cycle.join(" → ")}`, ...imports].join("\n  "));
  process.exitCode = 1;
}
