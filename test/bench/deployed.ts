import { readFileSync } from "node:fs";
import { inProject } from "./programs.ts";

const module = readFileSync(inProject("infra/functions.tf"), "utf8");

function setting(pattern) {
  const match = pattern.exec(module);
  if (!match) throw new Error(`infra/functions.tf has nothing like ${pattern}`);
  return Number(match[1]);
}

/** The size of each function, as the module deploys it. */
export const DEPLOYED = {
  gibibytes: setting(/available_memory\s*=\s*"(\d+)Gi"/),
  cpus: setting(/available_cpu\s*=\s*"(\d+)"/),
  timeoutSeconds: setting(/timeout_seconds\s*=\s*(\d+)/),
};
