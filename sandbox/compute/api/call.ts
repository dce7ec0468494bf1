import type { Ref } from "../core/links.ts";
import type { Json } from "../core/types.ts";
import type { World } from "../group/world.ts";

export interface Call {
  world: World;
  method: string;
  path: string;
  version: string;
  /** The name is empty for a call on the whole collection. */
  ref: Ref;
  aggregated: boolean;
  /** The custom method after the name, such as `resize`. */
  verb: string;
  /** The name of a resource inside this one. It stands as a star in `verb`. */
  child: string;
  query: Record<string, string | undefined>;
  body: Json;
  principal: string;
  /** Faults leave this call alone. */
  truthful: boolean;
}

/** Handlers by `METHOD collection`, `METHOD collection/*` or `METHOD collection/*` followed by a custom method. */
export type Routes = Record<string, (call: Call) => Json>;
