import { type DestinationStream, destination, pino } from "pino";
import type { Log } from "../../engine/ports.ts";

/** One JSON object a line, with the field names that Cloud Logging reads. */
export function cloudLogger(
  // A function loses its CPU once it has answered, so nothing may wait in a buffer.
  output: DestinationStream = destination({ sync: true }),
): Log {
  return pino(
    {
      base: undefined,
      messageKey: "message",
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ severity: label === "warn" ? "WARNING" : label.toUpperCase() }) },
    },
    output,
  );
}
