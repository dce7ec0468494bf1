import type { Plugin } from "esbuild";

/**
 * With HTTPS_PROXY set, Google's HTTP client takes `HttpsProxyAgent` from a dynamic import of a CommonJS package.
 * esbuild gives such an import only a default export, so this puts a module with the name in between.
 */
export const proxyAgentExport: Plugin = {
  name: "proxy-agent-export",
  setup(build) {
    build.onResolve({ filter: /^https-proxy-agent$/ }, ({ kind, path, resolveDir }) =>
      kind === "dynamic-import" ? { path, namespace: "named", pluginData: resolveDir } : undefined,
    );
    build.onLoad({ filter: /./, namespace: "named" }, ({ path, pluginData }) => ({
      contents: `export { HttpsProxyAgent } from "${path}";`,
      resolveDir: pluginData,
    }));
  },
};
