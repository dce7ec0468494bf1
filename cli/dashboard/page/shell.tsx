import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { isTickLate } from "../../doctor/tick.ts";
import { currentRoute, linkTo, param, SECTIONS, setParams } from "./address.ts";
import { roughly } from "./format.ts";
import { Badge, Notice } from "./parts.tsx";
import { ThemeButton } from "./theme.tsx";
import { timesFor, ZONES } from "./times.ts";
import { type Live, useAge } from "./use-live.ts";

interface ShellProps {
  title: string;
  live?: Live;
  scheduleZone?: string;
  children: ComponentChildren;
}

export function Shell({ title, live, scheduleZone, children }: ShellProps): JSX.Element {
  const main = useRef<HTMLElement>(null);
  const reply = live?.reply;
  const isDrawn = reply !== undefined;
  // Before the view is painted: any later, this would take the keyboard from someone who has begun to type.
  useLayoutEffect(() => {
    document.title = `${title} · Drover`;
    const links = Array.from(main.current?.querySelectorAll("a") ?? []);
    const left = links.find((link) => link.getAttribute("href") === history.state?.link);
    // The link that led here is gone, so the keyboard would otherwise be left nowhere.
    (left ?? main.current)?.focus({ preventScroll: true });
    if (left) left.scrollIntoView({ block: "center" });
    else scrollTo(0, 0);
  }, [title, isDrawn]);

  return (
    <>
      <header class="top">
        <a class="brand" href={linkTo("")}>
          <img src="icon.svg" alt="" width="26" height="26" />
          Drover
        </a>
        <nav class="sections" aria-label="Sections">
          {Object.entries(SECTIONS).map(([view, name]) => (
            <a key={view} href={linkTo(view)} aria-current={currentRoute().view === view ? "page" : undefined}>
              {name}
            </a>
          ))}
        </nav>
        <span class="muted source">{reply && `${reply.source} · ${timesFor(scheduleZone).full(reply.now)}`}</span>
        <select
          aria-label="Time zone"
          value={param("zone") ?? "utc"}
          onChange={(event) => setParams({ zone: event.currentTarget.value })}
        >
          {Object.entries(ZONES).map(([value, name]) => (
            <option key={value} value={value}>
              {name}
            </option>
          ))}
        </select>
        {live && <Freshness live={live} />}
        <ThemeButton />
      </header>
      <main ref={main} tabIndex={-1}>
        {live && <Trouble live={live} />}
        {reply?.lastTick && isTickLate(Date.parse(reply.lastTick), Date.parse(reply.now)) && (
          <Notice tone="bad">
            The deployment's tick has stopped, so its records may be behind. Run <code>drover doctor{reply.flags}</code>
            .
          </Notice>
        )}
        {children}
      </main>
    </>
  );
}

function Freshness({ live }: { live: Live }): JSX.Element | null {
  const { ageMs, isLate } = useAge(live);
  if (!live.reply) return null;
  const isOld = live.error !== undefined || isLate;
  return (
    <Badge tone={isOld ? "bad" : "good"}>
      {isOld ? "Out of date" : "Live"}, read {roughly(ageMs)} ago
    </Badge>
  );
}

/** Why there is nothing to show, or nothing new. */
export function Trouble({ live }: { live: Live }): JSX.Element | null {
  const { ageMs, isLate } = useAge(live);
  const shown = live.reply ? ` What is shown was read ${roughly(ageMs)} ago.` : "";
  if (live.error)
    return (
      <Notice tone="bad">
        {live.error}
        {shown}
      </Notice>
    );
  if (isLate)
    return (
      <Notice tone="bad">No answer has come yet: the database is slow, or drover dashboard has stopped.{shown}</Notice>
    );
  return live.reply ? null : <p class="empty">Loading…</p>;
}
