import { type Backend, type BackendOptions, deploymentProject } from "./backend.ts";

export async function openBackend(options: BackendOptions, groupProject?: string): Promise<Backend> {
  if (options.endpoint !== undefined) {
    const { sandboxBackend } = await import("./sandbox-backend.ts");
    return sandboxBackend(options.endpoint, options.actor);
  }
  const { cloudBackend } = await import("./cloud-backend.ts");
  return cloudBackend(options, deploymentProject(options, groupProject));
}
