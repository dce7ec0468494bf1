import { existsSync, realpathSync } from "node:fs";
import { delimiter, join } from "node:path";
import { describe, test } from "vitest";

export const onPath = (name) =>
  (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);

function hasEmulators() {
  const gcloud = onPath("gcloud");
  const installed = (name) => existsSync(join(realpathSync(gcloud), "../../platform", name));
  return gcloud && onPath("java") && ["cloud-firestore-emulator", "pubsub-emulator"].every(installed);
}

/** A suite that cannot run while `missing` says why. It is skipped, or fails if DROVER_REQUIRE_TOOLS=1. */
export function describeUnless(missing, title, suite) {
  if (!missing) describe(title, suite);
  else if (process.env.DROVER_REQUIRE_TOOLS !== "1") describe.skip(`${title} (skipped: ${missing})`, suite);
  else {
    test(title, () => {
      throw new Error(`A required tool is missing: ${missing}`);
    });
  }
}

export const missingEmulators = hasEmulators()
  ? undefined
  : "needs Java, and gcloud with its Firestore and Pub/Sub emulators";

export const describeWithEmulators = (title, suite) => describeUnless(missingEmulators, title, suite);
