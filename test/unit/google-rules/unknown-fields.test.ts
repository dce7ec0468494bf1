import { expect, test } from "vitest";
import { placeholderCredentials } from "../../../shared/google/clients.ts";
import { computeAdapter } from "../../../shared/google/compute/compute.ts";
import { googleTransport } from "../../../shared/google/http/google-transport.ts";
import { locationPath, managerPath } from "../../../shared/manifest/group-id.ts";
import { cliSandbox } from "../../support/cli.ts";
import { PROJECT, REGION, ZONE } from "../../support/manifests.ts";
import { answering, receiver } from "../../support/receiver.ts";

const UNHEARD_OF = { depth: 3, modes: ["SIDEWAYS"] };
const computeAt = (endpoint) => computeAdapter(googleTransport(placeholderCredentials(), endpoint));

test.each([ZONE, REGION])(
  "in %s, a field that no library knows reaches the sandbox and comes back",
  async (location) => {
    const { world, endpoint, advance } = await cliSandbox();
    const compute = computeAt(endpoint);
    const web = { project: PROJECT, location, name: "web" };
    const truth = (path) => world.simulator.peek({ method: "GET", path: `/compute/v1/${path}` }).body;
    async function send(call) {
      await compute.send(web, call, crypto.randomUUID());
      await advance("3m");
    }

    await send({
      method: "insert",
      body: { instanceTemplate: "global/instanceTemplates/v1", targetSize: 1, warp: UNHEARD_OF },
    });
    await send({ method: "patch", body: { updatePolicy: { warp: UNHEARD_OF } } });
    const autoscalingPolicy = { maxNumReplicas: 2, warp: UNHEARD_OF };
    await send({ method: "insertAutoscaler", name: "web", body: { target: managerPath(web), autoscalingPolicy } });

    const manager = truth(managerPath(web));
    const autoscaler = truth(`${locationPath(web)}/autoscalers/web`);
    expect(manager).toMatchObject({ warp: UNHEARD_OF, updatePolicy: { warp: UNHEARD_OF } });
    expect(autoscaler).toMatchObject({ autoscalingPolicy });
    expect(await compute.getManager(web)).toEqual(manager);
    expect(await compute.listManagers(PROJECT)).toEqual([manager]);
    expect(await compute.getAutoscaler(web, "web")).toEqual(autoscaler);
    expect(await compute.listAutoscalers(PROJECT)).toEqual([autoscaler]);
  },
);

test("a VM's targetStatus arrives, and a config's unknown field goes both ways", async () => {
  const managedInstances = [{ instance: "web-0", targetStatus: "STOPPED", warp: UNHEARD_OF }];
  const items = [{ name: "web-0", preservedState: { warp: UNHEARD_OF } }];
  const answers = [{ managedInstances }, { items }, { name: "operation-1" }];
  const server = await receiver((response) => answering(200, answers.shift())(response));
  const compute = computeAt(server.url);
  const web = { project: PROJECT, location: ZONE, name: "web" };

  expect(await compute.listManagedInstances(web)).toEqual(managedInstances);
  const configs = await compute.listInstanceConfigs(web);
  await compute.send(web, { method: "updatePerInstanceConfigs", configs }, "id");

  expect(JSON.parse(server.requests[2].body)).toEqual({ perInstanceConfigs: items });
});
