import type { InstanceSpec, RemovalMode, Spec } from "../manifest/types.ts";
import type { LiveGroup } from "./live-group.ts";
import type { DeepReadonly } from "./readonly.ts";
import type { Releases } from "./releases.ts";
import type { Restarts } from "./restarts.ts";

/** Each `at` is the publish time of the command that last set that part. */
export interface Intent extends Restarts {
  at: number;
  /** The generation of the last apply that changed the manifest. */
  changedIn: number;
  labels?: Record<string, string>;
  /** As last applied. */
  spec: Omit<Spec, "instances">;
  /** By VM name. */
  instances: Record<string, InstanceIntent>;
  /** Paths that left the manifest and are not yet seen cleared. */
  retired: string[];
  /** `allowDestroy` for the group's fields, and for its size. Each lasts until the change it came with is done. */
  mayDestroy?: boolean;
  mayShrink?: ShrinkGrant;
  /** The manifest renamed its versions, which replaces VMs and so is never done unasked. */
  renamesVersions?: boolean;
  /** A command was accepted while Compute could not be read. Each pass reviews the intent until it finds no fault. */
  unreviewed?: boolean;
  templateAt?: number;
  releases?: Releases;
  /** By name. */
  sequences?: Record<string, Sequence>;
  override?: Override;
  /** The generation in which an override was last set or cleared. */
  overrideIn?: number;
  pause?: { at: number; paused: boolean };
  /** What was borrowed is being given back. The group is then let go. `forgone` names what others had changed by then. */
  handover?: { at: number; forgone?: string[] };
  /** With `finishedAt`, the record is a tombstone. */
  deletion?: { at: number; orphan: boolean; finishedAt?: number; loans?: Loans };
}

/** All that is needed to give back what was borrowed from a group. */
export interface Loans {
  /** Only hooks and timeouts. */
  spec: Intent["spec"];
  live: LiveGroup;
}

/** No user can give this name. */
export const UNNAMED_SEQUENCE = "";

export interface Sequence {
  /** The highest build number seen since the last reset. */
  highest?: number;
  at: number;
  resetAt?: number;
}

/** Which stateful VMs a smaller size may delete. */
export type ShrinkGrant =
  /** As many as the apply needs. */
  | { kind: "any" }
  /** As many as `instance put` added, beside any that an earlier grant had chosen. */
  | { kind: "count"; count: number; names?: string[] }
  /** Either of those, once its VMs have been chosen. */
  | { kind: "named"; names: string[] };

/** A cleared override keeps its `at`, with `until` in the past. */
export interface Override {
  at: number;
  until: number;
  size?: number;
  min?: number;
  wake?: boolean;
  /** What it goes on asking for, of the overrides that it replaced. */
  keeps?: readonly KeptFloor[];
  /** Whether the group was ever ready under it. Absent until it has been, or the override has ended. */
  wasMet?: boolean;
  /** It has ended, and the size it replaced is back. */
  restored?: boolean;
}

export type KeptFloor = Pick<Override, "min" | "wake" | "until">;

/** In place of a digest, while an apply can still grant the removal that it began. A put makes the instance its own again. */
export const DROPPED = "dropped";

interface InstanceBase {
  at: number;
  spec: InstanceSpec;
  /** A digest of this instance in the last applied manifest, if that names it. */
  applied?: string;
  edits?: Edits;
}

/** What `instance.edit` has changed `since` the config was last set whole, oldest first. */
export interface Edits {
  since: number;
  keys: EditedKey[];
  /** Where that was a removal: when the first of them asked for the instance again. */
  wantedAt?: number;
}

export interface EditedKey {
  path: string[];
  at: number;
  did: "set" | "create" | "remove";
}

interface UnfinishedChange {
  /** Paths that left its config and are not yet seen cleared. */
  retired?: string[];
  mayDestroy?: boolean;
}

export type InstanceLife =
  | ({ state: "pending" } & UnfinishedChange)
  /** Seen as asked, so a later difference is drift. */
  | { state: "inEffect" }
  | ({ state: "removing"; removal: RemovalMode } & UnfinishedChange)
  /** Kept only to refuse older commands. */
  | { state: "removed"; removal: RemovalMode };

export type InstanceIntent = InstanceBase & InstanceLife;

export function inState({ at, spec, applied, edits }: InstanceBase, life: InstanceLife): InstanceIntent {
  return { at, spec, applied, edits, ...life };
}

/** How the instance is being removed, or was. Undefined while it is wanted. */
export function removalOf(instance: DeepReadonly<InstanceIntent>): RemovalMode | undefined {
  switch (instance.state) {
    case "pending":
    case "inEffect":
      return undefined;
    case "removing":
    case "removed":
      return instance.removal;
  }
}

export function isWanted(instance: DeepReadonly<InstanceIntent>): boolean {
  return removalOf(instance) === undefined;
}

/** What is left to do for the instance. Undefined once it has been seen as asked. */
export function unfinishedChange(instance: DeepReadonly<InstanceIntent>): DeepReadonly<UnfinishedChange> | undefined {
  switch (instance.state) {
    case "pending":
    case "removing":
      return instance;
    case "inEffect":
    case "removed":
      return undefined;
  }
}

/** The delete that was accepted, of whichever kind. */
export function departureOf({ deletion, handover }: DeepReadonly<Intent>): { at: number } | undefined {
  return deletion ?? handover;
}

export function isTombstone({ intent }: { intent: DeepReadonly<Intent> }): boolean {
  return intent.deletion?.finishedAt !== undefined;
}
