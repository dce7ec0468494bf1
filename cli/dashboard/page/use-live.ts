import { useEffect, useState } from "preact/hooks";
import type { Reply } from "../replies.ts";

const RETRY_MS = 3000;

/** With both, `reply` is the last good one. */
export interface Live<Data> {
  reply?: Data;
  error?: string;
}

/** Asks again as often as the server says, and not at all while the page is hidden. */
export function useLive<Data extends Reply>(path: string): Live<Data> {
  const [live, setLive] = useState<Live<Data>>({});

  useEffect(() => {
    const stop = new AbortController();
    async function follow(): Promise<void> {
      while (!stop.signal.aborted) {
        const answer = await ask<Data>(path, stop.signal);
        setLive((last) => ({ reply: last.reply, ...answer }));
        await new Promise((resolve) => setTimeout(resolve, answer.reply?.refreshMs ?? RETRY_MS));
        if (document.hidden) {
          await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
        }
      }
    }
    void follow();
    return () => stop.abort();
  }, [path]);

  return live;
}

async function ask<Data>(path: string, signal: AbortSignal): Promise<Live<Data>> {
  try {
    const response = await fetch(path, { signal });
    const body = await response.json();
    if (response.ok) return { reply: body };
    return response.status === 404 ? { reply: undefined, error: body.error } : { error: body.error };
  } catch {
    return { error: "The dashboard's server does not answer. Is drover dashboard still running?" };
  }
}
