import { parseLink } from "../../shared/manifest/parse-link.ts";
import type { GlobalOptions } from "../context/context.ts";
import type { Leftover } from "./cleanup.ts";

const GCLOUD_GROUPS: Record<string, string> = {
  instanceGroupManagers: "instance-groups managed",
  instanceTemplates: "instance-templates",
  disks: "disks",
};

/** The shell command that removes a leftover. For a sandbox it is never one that would reach Google Cloud. */
export function removalCommand({ kind, resource }: Leftover, options: GlobalOptions, deployment: string): string {
  const { endpoint, database } = options;
  const sandbox = endpoint && new URL(endpoint).origin;
  if (kind === "claim") {
    const command = `drover delete ${resource} --orphan`;
    if (sandbox) return `DROVER_ENDPOINT=${quoted(sandbox)} ${command}`;
    return `${command} --drover-project ${quoted(deployment)} --database ${quoted(database)}`;
  }
  if (sandbox) return `curl -X DELETE ${quoted(`${sandbox}/compute/v1/${resource}`)}`;
  const { project, location, collection = "", name } = parseLink(resource) ?? {};
  const scope = location ? `--zone ${location}` : "--global";
  return `gcloud compute ${GCLOUD_GROUPS[collection]} delete ${name} --project ${project} ${scope} --quiet`;
}

function quoted(word: string): string {
  return /^[\w.:/-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
