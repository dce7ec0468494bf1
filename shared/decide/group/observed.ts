import { sameResource } from "../../manifest/links.ts";
import type { Cause } from "../../model/cause.ts";
import type { Autoscaler, Body, Manager, Operation, ResizeRequest, TemplateFacts } from "../../model/compute.ts";
import type { Answer } from "../../model/probes.ts";
import type { OutsideChange } from "../../model/status.ts";
import type { Lookup, Template } from "../../model/template.ts";
import type { Vm } from "./vm.ts";

/** What became of the action in flight. */
export interface Trace {
  /** Its operation; absent if that has vanished, or if it was never known. */
  operation?: Operation;
  /** The group's operations, listed once an unanswered request can no longer arrive. */
  candidates?: Operation[];
}

export interface Snapshot {
  /** When the reads began. */
  readAt?: number;
  manager?: Manager;
  /** The one attached to the group, or else the one with the manifest's name. */
  autoscaler?: Autoscaler;
  vms: Vm[];
  /** Read only for a group that can have any. */
  resizeRequests?: ResizeRequest[];
  /** By path. Null means that it was looked for and does not exist. */
  templates: Record<string, TemplateFacts | null>;
  /** Of `templates`, those that an earlier pass found, and that may have been deleted since. */
  recalled?: string[];
  /** Whole templates, images and machine types, by path. Read only for a group whose templates Drover makes. */
  lookups?: Record<string, Lookup>;
  /** Drover's templates that are needed and do not exist, by path: what to send, or why one cannot be made. */
  unmade?: Record<string, { body: Template & Body } | Cause>;
  /** What stateful boot disks were made from, by the disk's path. Read only while a template is on its way. */
  bootImages?: Record<string, string | undefined>;
  /** By the id of the question that they answer. */
  answers: Record<string, Answer[]>;
}

/** An instance names its template by project number, so the path may be spelt otherwise than it was read. */
export function templateAt({ templates }: Snapshot, template: string): TemplateFacts | null | undefined {
  return Object.entries(templates).find(([path]) => sameResource(path, template))?.[1];
}

export function foundAt<Resource>(
  { lookups }: Pick<Snapshot, "lookups">,
  path: string | undefined,
): Resource | undefined {
  const lookup = path === undefined ? undefined : lookups?.[path];
  return lookup?.kind === "found" ? (lookup.resource as Resource) : undefined;
}

export interface Observed {
  trace: Trace;
  /** Absent while the action is still in flight: nothing else is decided until it ends. */
  snapshot?: Snapshot;
  /** The audit entry that began this pass, if it was someone else's. */
  outsideChange?: OutsideChange;
}
