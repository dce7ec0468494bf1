import { SECOND } from "../../shared/time/duration.ts";
import type { Context } from "../context/context.ts";

/** npm and npx pass a signal on, so one Ctrl-C can arrive twice. */
const SAME_SIGNAL_WITHIN_MS = SECOND;

/** The first Ctrl-C stops the test, and the second its cleanup. Neither ends the process, which still has to report. */
export function watchInterrupts({ io, output }: Context): { stopTest: AbortSignal; stopCleanup: AbortSignal } {
  const [test, cleanup] = [new AbortController(), new AbortController()];
  let firstAt = 0;
  io.onSignal(() => {
    if (!test.signal.aborted) {
      firstAt = performance.now();
      output.note("Stopping, and removing what was made. Press Ctrl-C again to leave that to you.", "yellow");
      test.abort();
    } else if (performance.now() - firstAt > SAME_SIGNAL_WITHIN_MS) cleanup.abort();
  });
  return { stopTest: test.signal, stopCleanup: cleanup.signal };
}
