import { managerPath } from "../../shared/manifest/group-id.ts";
import { MINUTE } from "../../shared/time/duration.ts";
import { group, PROJECT, ZONE } from "../support/manifests.ts";
import { missingTools, openTofu } from "../support/real-clients.ts";
import { Fleet, times } from "./fleet.ts";
import { withSandbox } from "./paced-sandbox.ts";
import { alone, figure, versus } from "./report.ts";

const GROUPS = 1000;
const SCAN_PERIOD_MS = 10 * MINUTE;

const RESOURCES = `
resource "google_compute_instance_group_manager" "app" {
  count              = ${GROUPS}
  name               = "app-\${count.index}"
  zone               = "${ZONE}"
  base_instance_name = "app-\${count.index}"
  description        = "ours"
  target_size        = 1
  version {
    instance_template = "projects/${PROJECT}/global/instanceTemplates/v1"
  }
}
`;

/** All that Drover does in ten minutes, which hold one scan. */
async function droverCheck() {
  const fleet = new Fleet();
  const manager = { description: "ours" };
  const manifests = times(GROUPS, (index) => group({ name: `app-${index}`, template: "v1", size: 1, manager }));
  await fleet.apply(manifests);
  await fleet.advance(2 * SCAN_PERIOD_MS);
  fleet.world.resetCounts();
  await fleet.advance(SCAN_PERIOD_MS);
  const counts = { ...fleet.world.counts };

  // A check that found nothing because it cannot see would be cheap too.
  const path = managerPath(manifests.at(-1).metadata);
  fleet.world.addFault({ type: "lost-events", sources: ["audit"] });
  fleet.edit(path, { description: "theirs" });
  await fleet.advance(SCAN_PERIOD_MS + MINUTE);
  const { body } = fleet.simulator.peek({ method: "GET", path: `/compute/v1/${path}` });
  if (body.description !== "ours") throw new Error("The scan did not find an outside change");
  return counts;
}

/** Tuning changes how long a plan takes, but not what it reads. */
function peerCalls() {
  return withSandbox(async ({ endpoint, world, atSpeed }) => {
    const tofu = await openTofu({ endpoint, project: PROJECT, providerSettings: 'poll_interval = "250ms"' });
    try {
      tofu.write("main.tf", RESOURCES);
      await atSpeed(20, () => tofu.apply("-parallelism=100"));
      await world.advance(SCAN_PERIOD_MS);
      world.simulator.resetCalls();
      const { code, stdout, stderr } = await atSpeed(1, () => tofu.plan());
      if (code !== 0) throw new Error(`The peer's plan is not empty:\n${stdout}${stderr}`);
      return world.simulator.calls.length;
    } finally {
      await tofu.close();
    }
  });
}

export const drift = {
  title: `Check ${figure(GROUPS)} unchanged groups for drift`,
  missing: missingTools(["tofu"]),
  async run() {
    const { computeCalls, recordWrites, storeReads } = await droverCheck();
    return {
      rows: [
        versus("Compute calls", { value: computeCalls, other: await peerCalls(), of: "peer's plan", atMost: 1 / 100 }),
        alone("Writes to a group's record", { value: recordWrites, exactly: 0 }),
        alone("Firestore reads", { value: storeReads }),
      ],
    };
  },
};
