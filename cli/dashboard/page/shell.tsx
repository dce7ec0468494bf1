import type { ComponentChildren, JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Reply } from "../replies.ts";
import { dateAndTime } from "./format.ts";
import { Badge, Notice } from "./parts.tsx";
import type { Live } from "./use-live.ts";

interface ShellProps {
  title: string;
  live: Live<Reply>;
  children: ComponentChildren;
}

export function Shell({ title, live: { reply, error }, children }: ShellProps): JSX.Element {
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    document.title = `${title} · Drover`;
    // The link that led here is gone, so the keyboard would otherwise be left nowhere.
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [title]);

  return (
    <>
      <header class="top">
        <a class="brand" href="#/">
          <img src="icon.svg" alt="" width="26" height="26" />
          Drover
        </a>
        <span class="muted source">{reply?.source}</span>
        {reply && <span class="muted clock">{dateAndTime(reply.now)} UTC</span>}
        {reply && (error ? <Badge tone="bad">Out of date</Badge> : <Badge tone="good">Live</Badge>)}
        <ThemeButton />
      </header>
      <main ref={main} tabIndex={-1}>
        {error && <Notice tone="bad">{error}</Notice>}
        {!reply && !error && <p class="empty">Loading…</p>}
        {children}
      </main>
    </>
  );
}

/** The system's theme holds until the button is pressed. */
function ThemeButton(): JSX.Element {
  const [chosen, setChosen] = useState(localStorage.getItem("theme"));
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = chosen ?? "";
  }, [chosen]);

  function toggle(): void {
    const isDark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    const theme = isDark ? "light" : "dark";
    localStorage.setItem("theme", theme);
    setChosen(theme);
  }

  return (
    <button type="button" class="theme" aria-label="Switch theme" title="Switch theme" onClick={toggle}>
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <circle cx="8" cy="8" r="6.5" fill="none" stroke="currentColor" stroke-width="1.5" />
        <path d="M8 1.5a6.5 6.5 0 0 1 0 13z" fill="currentColor" />
      </svg>
    </button>
  );
}
