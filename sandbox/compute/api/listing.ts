import { invalid } from "../core/errors.ts";
import { parseFilter } from "../core/filter.ts";
import { valueAt } from "../core/json.ts";
import { type Ref, scopeName, scopePath, urlOf } from "../core/links.ts";
import type { ScopedMap } from "../core/scoped-map.ts";
import type { Json } from "../core/types.ts";
import type { Call } from "./call.ts";

const PAGE_SIZE = 500;

interface Listed {
  ref: Ref;
}

export function filtered<Item extends Listed>(call: Call, items: Iterable<Item>, view: (item: Item) => Json): Item[] {
  const matches = parseFilter(call.query.filter ?? "");
  return [...items].filter((item) =>
    matches((field) => (field === "name" ? item.ref.name : valueAt(view(item), field))),
  );
}

/** One page, in order of name. The token names the last item, so changes between pages skip nothing else. */
export function pageOf<Item extends Listed>(call: Call, items: Item[]): { page: Item[]; nextPageToken?: string } {
  const { maxResults, pageToken, orderBy } = call.query;
  const size = Number(maxResults ?? 0) || PAGE_SIZE;
  if (size < 0 || size > PAGE_SIZE) throw invalid("maxResults", `'${maxResults}'. Must be between 0 and ${PAGE_SIZE}.`);

  // Operation names begin with their time, so this is newest first for the one list that is read that way.
  const direction = orderBy?.endsWith(" desc") ? -1 : 1;
  const compare = (a: string, b: string): number => (a === b ? 0 : direction * (a < b ? -1 : 1));
  const after = pageToken ? Buffer.from(pageToken, "base64url").toString() : undefined;
  const remaining = items
    .map((item) => ({ item, key: `${item.ref.name} ${item.ref.location}` }))
    .filter(({ key }) => after === undefined || compare(key, after) > 0)
    .sort((a, b) => compare(a.key, b.key));

  const page = remaining.slice(0, size).map(({ item }) => item);
  const lastKey = remaining.length > size ? remaining[size - 1]?.key : undefined;
  return lastKey ? { page, nextPageToken: Buffer.from(lastKey).toString("base64url") } : { page };
}

/** The API leaves out a list that has nothing in it. */
export function orAbsent<Item>(items: Item[]): Item[] | undefined {
  return items.length > 0 ? items : undefined;
}

export function listOf<Item extends Listed>(call: Call, kind: string, items: Item[], view: (item: Item) => Json): Json {
  const { ref, aggregated } = call;
  const { page, nextPageToken } = pageOf(call, filtered(call, items, view));
  const id = `${aggregated ? `projects/${ref.project}/aggregated` : scopePath(ref)}/${ref.collection}`;
  const envelope = { id, nextPageToken, selfLink: urlOf(id) };
  if (!aggregated) return { kind: `compute#${kind}List`, ...envelope, items: orAbsent(page.map(view)) };

  const byScope = new Map<string, Json[]>();
  for (const item of page) {
    const views = byScope.get(scopeName(item.ref)) ?? [];
    views.push(view(item));
    byScope.set(scopeName(item.ref), views);
  }
  const scopes = [...byScope].map(([scope, views]) => [scope, { [ref.collection]: views }]);
  return {
    kind: `compute#${kind}AggregatedList`,
    ...envelope,
    items: { ...emptyScope(), ...Object.fromEntries(scopes) },
  };
}

/** A real aggregated list has an entry like this for every location that holds nothing. */
function emptyScope(): Json {
  const scope = "regions/africa-south1";
  const message = `No results for the scope '${scope}'.`;
  return { [scope]: { warning: { code: "NO_RESULTS_ON_PAGE", message, data: [{ key: "scope", value: scope }] } } };
}

/** What a list or an aggregated list covers. */
export function itemsFor<Item>(call: Call, store: ScopedMap<Item>): Item[] {
  return call.aggregated ? store.inProject(call.ref.project) : [...store.inScope(call.ref)];
}
