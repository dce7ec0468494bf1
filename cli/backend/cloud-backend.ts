import { GoogleAuth } from "google-auth-library";
import { openClients } from "../../shared/google/clients.ts";
import { encodeMessage } from "../../shared/google/messaging/message-codec.ts";
import { within } from "../../shared/google/runtime/within.ts";
import { CALL_DEADLINE_MS } from "../../shared/model/compute.ts";
import { CliError, InputError, messageOf } from "../errors/errors.ts";
import type { Backend, BackendOptions } from "./backend.ts";
import { explaining } from "./cloud-errors.ts";

export async function cloudBackend({ database, billingProject }: BackendOptions, named?: string): Promise<Backend> {
  const project = await signIn(named);
  const { store, compute, transport, publisher, close } = await openClients({ project, database, billingProject });
  const inDatabase = explaining(`the Firestore database ${database} in ${project}`, "roles/datastore.viewer");
  return {
    store: {
      load: (group) => store.load(group).catch(inDatabase),
      getReceipt: (topic, id) => store.getReceipt(topic, id).catch(inDatabase),
      summaries: (ofProject) => store.summaries(ofProject).catch(inDatabase),
      getHeartbeat: () => store.getHeartbeat().catch(inDatabase),
      pipelines: {
        load: (pipeline) => store.pipelines.load(pipeline).catch(inDatabase),
        summaries: () => store.pipelines.summaries().catch(inDatabase),
      },
    },
    compute,
    transport,
    async publish(topic, command) {
      const onTopic = explaining(`the topic ${topic} in ${project}`, "roles/pubsub.publisher");
      await publisher.publish(topic, [encodeMessage(command)]).catch(onTopic);
    },
    now: async () => Date.now(),
    close,
  };
}

/** Gets a token now, because the clients would retry expired credentials in silence. Gives the deployment's project. */
async function signIn(project?: string): Promise<string> {
  const auth = new GoogleAuth({ projectId: project, scopes: "https://www.googleapis.com/auth/cloud-platform" });
  await within(CALL_DEADLINE_MS, auth.getAccessToken()).catch((cause) => {
    const [why] = messageOf(cause).split(/\.\s|\n/);
    const fix = "Run `gcloud auth application-default login`, or set DROVER_ENDPOINT to use a sandbox.";
    throw new CliError("NoCredentials", `cannot sign in to Google Cloud (${why}). ${fix}`, { cause });
  });
  return auth.getProjectId().catch(() => {
    throw new InputError("the credentials name no project. Give --project, or --drover-project.");
  });
}
