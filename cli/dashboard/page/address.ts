import { useEffect, useState } from "preact/hooks";

// The view and all that narrows it are after the #, so a reload, a shared address and going back keep them.

export const TABS = {
  rollout: "Rollout",
  vms: "VMs",
  schedule: "Schedule",
  history: "History",
  journal: "Journal",
} as const;
export type Tab = keyof typeof TABS;

export const SECTIONS = { fleet: "Fleet", journal: "Journal", savings: "Savings" } as const;

export type Route =
  | { view: keyof typeof SECTIONS | "unknown" }
  | { view: "pipeline"; key: string }
  | { view: "group"; key: string; tab: Tab };

/** A pipeline's key has two parts, and a group's three. */
export function currentRoute(): Route {
  const parts = (location.hash.slice(1).split("?")[0] ?? "").split("/").filter(Boolean);
  const [first = "fleet", , , tab = "vms"] = parts;
  if (parts.length <= 1) return { view: Object.hasOwn(SECTIONS, first) ? (first as keyof typeof SECTIONS) : "unknown" };
  if (!parts.every((part) => /^\w[\w.:-]*$/.test(part))) return { view: "unknown" };
  if (parts.length === 2) return { view: "pipeline", key: parts.join("/") };
  const isKnown = parts.length <= 4 && Object.hasOwn(TABS, tab);
  return isKnown ? { view: "group", key: parts.slice(0, 3).join("/"), tab: tab as Tab } : { view: "unknown" };
}

export function param(name: string): string | undefined {
  return params().get(name) ?? undefined;
}

/** It adds no step to the browser's history. An empty value removes its name. */
export function setParams(changes: Record<string, string | number | undefined>): void {
  const next = params();
  for (const [name, value] of Object.entries(changes)) {
    if (value) next.set(name, String(value));
    else next.delete(name);
  }
  history.replaceState(history.state, "", withQuery(location.hash.split("?")[0] || "#/", next));
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** The choice of time zone goes along. */
export function linkTo(path: string, more: Record<string, string> = {}): string {
  const zone = param("zone");
  return withQuery(`#/${path}`, new URLSearchParams({ ...more, ...(zone && { zone }) }));
}

/** Draws the component again whenever the address changes. */
export function useAddress(): void {
  const [, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
}

function params(): URLSearchParams {
  return new URLSearchParams(location.hash.split("?").slice(1).join("?"));
}

function withQuery(path: string, query: URLSearchParams): string {
  return query.size > 0 ? `${path}?${query}` : path;
}
