import { notFound } from "./errors.ts";
import { pathOf, type Ref, type Scope, scopeAt } from "./links.ts";

/** The resources of one collection, by project, location and name. */
export class ScopedMap<Item> {
  private readonly projects = new Map<string, Map<string, Map<string, Item>>>();

  get(ref: Scope & { name: string }): Item | undefined {
    return this.projects.get(ref.project)?.get(ref.location)?.get(ref.name);
  }

  require(ref: Ref): Item {
    const item = this.get(ref);
    if (!item) throw notFound(pathOf(ref));
    return item;
  }

  set(ref: Ref, item: Item): void {
    const locations = this.projects.get(ref.project) ?? new Map<string, Map<string, Item>>();
    const items = locations.get(ref.location) ?? new Map<string, Item>();
    this.projects.set(ref.project, locations.set(ref.location, items.set(ref.name, item)));
  }

  delete(ref: Ref): void {
    this.projects.get(ref.project)?.get(ref.location)?.delete(ref.name);
  }

  /** Oldest first. */
  inScope(scope: Scope): Iterable<Item> {
    return this.projects.get(scope.project)?.get(scope.location)?.values() ?? [];
  }

  inProject(project: string): Item[] {
    const locations = [...(this.projects.get(project)?.keys() ?? [])];
    return locations.flatMap((location) => [...this.inScope(scopeAt(project, location))]);
  }

  all(): Item[] {
    return [...this.projects.keys()].flatMap((project) => this.inProject(project));
  }
}
