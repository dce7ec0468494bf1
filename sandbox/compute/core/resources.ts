import type { Clock } from "./clock.ts";
import { notFound } from "./errors.ts";
import type { IpAddresses } from "./ip-addresses.ts";
import { lastPart, linkTo, pathOf, projectNumber, type Ref, resourceName, scopeField } from "./links.ts";
import type { Random } from "./random.ts";
import { collections } from "./resource-defaults.ts";
import { ScopedMap } from "./scoped-map.ts";
import { timestamp } from "./timestamps.ts";
import type { DeletedResource, Json, StoredResource } from "./types.ts";

export interface Resource {
  ref: Ref;
  id: string;
  body: Json;
  /** It exists only because it was named, so an insert may take its place. */
  implied: boolean;
  /** Links to the instances that hold a disk or an address. */
  users: Set<string>;
}

/** Nobody types such a name. A program works it out, and then asks whether it exists. */
const ENDS_IN_HASH = /-[0-9a-f]{16}$/;

/** Templates, images, health checks, disks, addresses, target pools and backend services. */
export class Resources {
  private readonly byCollection = new Map<string, ScopedMap<Resource>>();
  private readonly deletedPaths = new Set<string>();
  private readonly deletions: { time: number; ref: Ref }[] = [];
  private readonly clock: Clock;
  private readonly random: Random;
  private readonly addresses: IpAddresses;
  private readonly strict: boolean;

  constructor(clock: Clock, random: Random, addresses: IpAddresses, strict: boolean) {
    this.clock = clock;
    this.random = random;
    this.addresses = addresses;
    this.strict = strict;
  }

  of(collection: string): ScopedMap<Resource> {
    const resources = this.byCollection.get(collection) ?? new ScopedMap<Resource>();
    this.byCollection.set(collection, resources);
    return resources;
  }

  /** Finds the resource by name or by id. One that is named comes into being if it may. */
  named(ref: Ref): Resource {
    const resources = this.of(ref.collection);
    const isId = /^\d+$/.test(ref.name);
    const existing = isId ? [...resources.inScope(ref)].find(({ id }) => id === ref.name) : resources.get(ref);
    if (existing) return existing;
    const implied = collections[ref.collection]?.implied;
    if (!implied || !this.mayImply(ref)) throw notFound(pathOf(ref));
    const resource = this.put(ref, implied(ref.name));
    resource.implied = true;
    return resource;
  }

  mayImply(ref: Ref): boolean {
    const isTyped = resourceName.safeParse(ref.name).success && !ENDS_IN_HASH.test(ref.name);
    return !this.strict && isTyped && !this.wasDeleted(ref);
  }

  wasDeleted(ref: Ref): boolean {
    return this.deletedPaths.has(pathOf(ref));
  }

  /** A resource that has always been there, and is not stored. Reading it draws no random number. */
  standIn(ref: Ref, fields: Json): Resource {
    return this.build(ref, fields, { id: projectNumber(pathOf(ref)), createdAt: "2020-01-01T00:00:00.000-08:00" });
  }

  /** Builds the resource as the server would store it. */
  build(ref: Ref, fields: Json, origin?: { id: string; createdAt: string }): Resource {
    const collection = collections[ref.collection];
    const existing = this.of(ref.collection).get(ref);
    const id = existing?.id ?? origin?.id ?? this.random.id();
    const body = {
      ...(collection?.withDefaults?.(ref, fields, this.random, this.addresses) ?? fields),
      kind: `compute#${collection?.kind}`,
      id,
      creationTimestamp: existing?.body.creationTimestamp ?? origin?.createdAt ?? timestamp(this.clock.now),
      name: ref.name,
      selfLink: linkTo(ref),
      ...scopeField(ref),
    };
    return { ref, id, body, implied: false, users: existing?.users ?? new Set() };
  }

  put(ref: Ref, fields: Json): Resource {
    const resource = this.build(ref, fields);
    this.of(ref.collection).set(ref, resource);
    return resource;
  }

  delete(ref: Ref): void {
    if (this.of(ref.collection).get(ref)) this.deletions.push({ time: this.clock.now, ref });
    this.of(ref.collection).delete(ref);
    this.deletedPaths.add(pathOf(ref));
  }

  inventory(collection: string): StoredResource[] {
    return this.of(collection)
      .all()
      .map(({ ref: { project, location, name }, users }) => ({
        project,
        location,
        name,
        users: [...users].map(lastPart),
      }));
  }

  deletionsOf(collection: string): DeletedResource[] {
    return this.deletions
      .filter(({ ref }) => ref.collection === collection)
      .map(({ time, ref: { project, location, name } }) => ({ time, project, location, name }));
  }
}
