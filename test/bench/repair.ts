import { handlersOn } from "../../sandbox/world.ts";
import { managerPath } from "../../shared/manifest/group-id.ts";
import { TOPICS } from "../../shared/model/commands.ts";
import { MINUTE, SECOND } from "../../shared/time/duration.ts";
import { webGroup } from "../support/manifests.ts";
import { fleetDeliveringTo } from "./fleet.ts";
import { alone } from "./report.ts";

export const repair = {
  title: "Repair an outside change",
  async run() {
    const invocations = [];
    const fleet = fleetDeliveringTo(
      (delivery) => {
        const entry = JSON.parse(Buffer.from(delivery.message.data, "base64"));
        const endsChange = delivery.topic === TOPICS.audit && entry.operation?.last === true;
        invocations.push({ endsChange, at: fleet.now, methods: [] });
        return handle(delivery);
      },
      { onComputeCall: ({ method }) => invocations.at(-1).methods.push(method) },
    );
    const handle = handlersOn(fleet.world.ports);
    const manifest = webGroup({ manager: { description: "ours" } });
    await fleet.apply([manifest]);
    await fleet.advance(30 * MINUTE);

    invocations.length = 0;
    const editedAt = fleet.now;
    fleet.edit(managerPath(manifest.metadata), { description: "theirs" });
    await fleet.advance(15 * MINUTE);
    const heard = invocations.findIndex(({ endsChange }) => endsChange);
    const repaired = invocations.findIndex(({ methods }) => methods.includes("PATCH"));
    if (heard < 0 || repaired < 0) throw new Error("The change was never heard of, or never repaired");
    const { at, methods } = invocations[repaired];
    return {
      rows: [
        alone("Further invocations between the audit entry and the repair call", {
          value: repaired - heard,
          exactly: 0,
        }),
        alone("Compute reads before the repair call", { value: methods.indexOf("PATCH") }),
        alone("From the change to the repair call", { value: (at - editedAt) / SECOND, unit: "s" }),
      ],
    };
  },
};
