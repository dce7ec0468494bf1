import { useEffect, useState } from "preact/hooks";
import type { Reply } from "../replies.ts";

const RETRY_MS = 3000;
const LEAST_WAIT_MS = 200;
/** How much longer than expected an answer may take, before what is shown counts as out of date. */
const PATIENCE_MS = 7000;

/** With both `reply` and `error`, the reply is the last good one. */
export interface Live<Data = unknown> {
  reply?: Reply & Data;
  error?: string;
  /** On this machine's clock: when the reads behind the reply began, or else when it was first asked for. */
  since: number;
}

/** Asks again as often as the server says, and not at all while the page is hidden. */
export function useLive<Data>(path: string): Live<Data> {
  const [live, setLive] = useState<Live<Data> & { path: string }>({ path, since: Date.now() });

  useEffect(() => {
    const stop = new AbortController();
    async function follow(): Promise<void> {
      setLive({ path, since: Date.now() });
      for (;;) {
        const answer = await ask<Data>(path, stop.signal);
        if (stop.signal.aborted) return;
        setLive((last) => ({ ...last, error: undefined, ...answer }));
        const dueIn = answer.reply ? answer.reply.refreshMs - answer.reply.ageMs : RETRY_MS;
        await new Promise((resolve) => setTimeout(resolve, Math.max(0, dueIn) + LEAST_WAIT_MS));
        if (document.hidden) {
          await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
        }
      }
    }
    void follow();
    return () => stop.abort();
  }, [path]);

  return live.path === path ? live : { since: Date.now() };
}

/** It goes by the clock, since a server that hangs reports nothing. */
export function useAge({ reply, since }: Live): { ageMs: number; isLate: boolean } {
  const [, setNow] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  const ageMs = Date.now() - since;
  return { ageMs, isLate: ageMs > (reply?.refreshMs ?? 0) + PATIENCE_MS };
}

async function ask<Data>(path: string, signal: AbortSignal): Promise<Partial<Live<Data>>> {
  try {
    const response = await fetch(path, { signal });
    const body = await response.json();
    if (response.ok) return { reply: body, since: Date.now() - body.ageMs };
    return response.status === 404 ? { reply: undefined, error: body.error } : { error: body.error };
  } catch {
    return { error: "The dashboard's server does not answer. Is drover dashboard still running?" };
  }
}
