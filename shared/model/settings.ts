import type { Teams } from "./teams.ts";
import type { VmAccess } from "./vm-access.ts";

/** What a deployment was set up to do. */
export interface Settings {
  /** The projects that Drover may act in. */
  projects: string[] | "any";
  /** Host names that webhooks may use; `*.example.com` covers its subdomains. */
  webhookHosts: string[];
  /** Absent without `vpc_egress`: then no VM can be called. */
  vmAccess?: VmAccess;
  /** Compute's rate quota for one project and region. */
  callsPerMinute: number;
  /** By name. */
  teams?: Teams;
}

export function managesProject({ projects }: Settings, project: string): boolean {
  return projects === "any" || projects.includes(project);
}
