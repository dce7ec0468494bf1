import { readFileSync } from "node:fs";
import { basename, resolve } from "node:path";
import type { Plugin } from "esbuild";

/** A namespace, service, message or enum in protobufjs's JSON form. */
export interface ProtoNode {
  nested?: Record<string, ProtoNode>;
  fields?: Record<string, { type: string }>;
  methods?: Record<string, { requestType: string; responseType: string }>;
}

const PACKAGE = ["google", "cloud", "compute", "v1"];

/** Gives each of Compute's clients its own service's types in place of the 12 MB that they all share. */
export function cutComputeProtos(): Plugin {
  let all: ProtoNode | undefined;
  return {
    name: "cut-compute-protos",
    setup(build) {
      build.onResolve({ filter: /\/protos\/protos\.json$/ }, ({ path, importer, resolveDir }) => {
        if (!/@google-cloud[\\/]compute[\\/]/.test(importer)) return undefined;
        return { namespace: "compute-protos", path: serviceOf(importer), pluginData: resolve(resolveDir, path) };
      });
      build.onLoad({ namespace: "compute-protos", filter: /./ }, ({ path, pluginData }) => {
        all ??= JSON.parse(readFileSync(pluginData, "utf8")) as ProtoNode;
        return { contents: JSON.stringify(cutToService(all, path)), loader: "json" };
      });
    },
  };
}

/** `region_autoscalers_client.js` serves `RegionAutoscalers`. */
function serviceOf(clientFile: string): string {
  return basename(clientFile, "_client.js").replace(/(?:^|_)(.)/g, (_match, letter: string) => letter.toUpperCase());
}

/** Keeps one service and every type that it can reach. Throws if any of them is missing. */
export function cutToService(all: ProtoNode, service: string): ProtoNode {
  const cut: ProtoNode = {};
  const kept = new Set<ProtoNode>();

  function keep(path: string[], node: ProtoNode): void {
    if (kept.has(node)) return;
    kept.add(node);
    const { nested: _inner, ...own } = node;
    Object.assign(path.reduce(childOf, cut), own);
    const fieldTypes = Object.values(node.fields ?? {}).map(({ type }) => type);
    const methodTypes = Object.values(node.methods ?? {}).flatMap((rpc) => [rpc.requestType, rpc.responseType]);
    // Scalar types are the names with no capital letter.
    for (const type of [...fieldTypes, ...methodTypes]) if (/[A-Z]/.test(type)) keep(...lookUp(all, path, type));
  }

  keep(...lookUp(all, PACKAGE, service));
  return cut;
}

function childOf(parent: ProtoNode, name: string): ProtoNode {
  parent.nested ??= {};
  parent.nested[name] ??= {};
  return parent.nested[name];
}

/** As in protobuf, a name is looked for in the innermost scope first. */
function lookUp(all: ProtoNode, scope: string[], name: string): [string[], ProtoNode] {
  for (let depth = scope.length; depth >= 0; depth--) {
    const path = [...scope.slice(0, depth), ...name.split(".")];
    const node = path.reduce<ProtoNode | undefined>((parent, step) => parent?.nested?.[step], all);
    if (node) return [path, node];
  }
  throw new Error(`Compute's protos have no ${name}, which ${scope.join(".")} needs`);
}
