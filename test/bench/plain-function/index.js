// The peer in the cold-start benchmark: Google's packages imported as their guides show, and the calls of a first apply.
import compute from "@google-cloud/compute";
import { Firestore } from "@google-cloud/firestore";
import { cloudEvent } from "@google-cloud/functions-framework";
import { PubSub } from "@google-cloud/pubsub";
import { OAuth2Client } from "google-auth-library";

const { DROVER_ENDPOINT: endpoint, DROVER_PROJECT: projectId, DROVER_TASKS_QUEUE: queue } = process.env;
const authClient = new OAuth2Client({ credentials: { access_token: "sandbox" } });
const firestore = new Firestore({ projectId, databaseId: "plain", authClient });
export const pubsub = new PubSub({ projectId, authClient });
const { hostname, port } = new URL(endpoint);
const managers = new compute.InstanceGroupManagersClient({ apiEndpoint: hostname, port, protocol: "http", authClient });

cloudEvent("groups", async ({ id, data }) => {
  const { metadata, spec } = JSON.parse(Buffer.from(data.message.data, "base64")).manifest;
  const { project, location: zone, name } = metadata;
  const record = firestore.doc(`groups/${name}`);
  await record.get();
  await firestore
    .batch()
    .create(record, spec)
    .create(firestore.doc(`receipts/${id}`), {})
    .commit();
  await managers.get({ project, zone, instanceGroupManager: name }).catch(() => undefined);
  await record.update({ action: "insert" });
  const httpRequest = {
    url: `https://pubsub.googleapis.com/v1/projects/${projectId}/topics/drover-wakeups:publish`,
    body: btoa('{"messages": []}'),
  };
  const task = { name, scheduleTime: new Date(), httpRequest };
  await authClient.request({ method: "POST", url: `${endpoint}/v2/${queue}/tasks`, data: { task } });
  const instanceTemplate = `global/instanceTemplates/${spec.manager.instanceTemplate}`;
  const instanceGroupManagerResource = { ...spec.manager, name, baseInstanceName: name, instanceTemplate };
  await managers.insert({ project, zone, instanceGroupManagerResource });
});
