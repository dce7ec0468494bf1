import { endpointsIn } from "../endpoints.ts";
import type { Spec } from "../types.ts";
import { exactlyOne, type Findings } from "./finding.ts";

export function* endpointFindings(spec: Spec): Findings {
  for (const endpoint of endpointsIn(spec)) {
    const { http, path } = endpoint;
    // A check has more types to choose from, and a rule of its own.
    if (path[0] !== "rollout") yield* exactlyOne(endpoint, ["webhook", "http"], path);
    if (http?.method === "GET" && http.body !== undefined) {
      yield { path: [...path, "http", "body"], message: "cannot go with method GET; use POST, or remove it" };
    }
  }
}
