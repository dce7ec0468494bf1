import { type CloudEvent, cloudEvent } from "@google-cloud/functions-framework";
import { lazy } from "../shared/google/runtime/lazy.ts";
import { cloudLogger } from "../shared/google/runtime/logger.ts";
import { sandboxClock, systemClock } from "./clock.ts";
import { googlePorts } from "./google-ports.ts";
import { HANDLERS } from "./handlers.ts";
import { readVariables } from "./settings.ts";
import { teams } from "./teams.ts";

// Bad settings stop the function from starting, so the deployment fails and the last good one keeps serving.
const variables = readVariables(process.env);
const log = cloudLogger();
const clock = variables.DROVER_ENDPOINT ? sandboxClock(variables.DROVER_ENDPOINT) : systemClock;
const connect = lazy(() => googlePorts(variables, log, clock.now));

for (const [name, { create }] of Object.entries({ ...HANDLERS, teams: { create: teams } })) {
  cloudEvent(name, async (event: CloudEvent<unknown>) => {
    try {
      const [ports] = await Promise.all([connect(), clock.synchronize()]);
      await create(ports)({ ...event });
    } catch (error) {
      log.error({ reason: "Redeliver", messageId: event.id, err: error }, "could not record the work of an event");
      throw error;
    }
  });
}
