import type { Teams } from "./teams.ts";

/** What a deployment was set up to do. */
export interface Settings {
  /** The projects that Drover may act in. */
  projects: string[] | "any";
  /** Host names that webhooks may use; `*.example.com` covers its subdomains. */
  webhookHosts: string[];
  /** Compute's rate quota for one project and region. */
  callsPerMinute: number;
  /** By name. */
  teams?: Teams;
}

export function managesProject({ projects }: Settings, project: string): boolean {
  return projects === "any" || projects.includes(project);
}
