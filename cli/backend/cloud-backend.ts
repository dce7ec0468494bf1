import { GoogleAuth, UserRefreshClient } from "google-auth-library";
import { openClients } from "../../shared/google/clients.ts";
import { encodeMessage, signedBy } from "../../shared/google/messaging/message-codec.ts";
import { lazy } from "../../shared/google/runtime/lazy.ts";
import { within } from "../../shared/google/runtime/within.ts";
import { CALL_DEADLINE_MS } from "../../shared/model/compute.ts";
import { CliError, InputError, messageOf } from "../errors/errors.ts";
import type { Backend, BackendOptions } from "./backend.ts";
import { explainedStore, explaining } from "./cloud-errors.ts";

export async function cloudBackend(
  { database, billingProject, actor }: BackendOptions,
  named?: string,
): Promise<Backend> {
  const auth = new GoogleAuth({ projectId: named, scopes: "https://www.googleapis.com/auth/cloud-platform" });
  const project = await signIn(auth);
  // A command without a name is better than none.
  const sender = lazy(async () => actor ?? within(CALL_DEADLINE_MS, accountOf(auth)).catch(() => undefined));
  const { store, compute, transport, publisher, close } = await openClients({ project, database, billingProject });
  return {
    store: explainedStore(store, `the Firestore database ${database} in ${project}`),
    compute,
    transport,
    async publish(topic, command) {
      const onTopic = explaining(`the topic ${topic} in ${project}`, "roles/pubsub.publisher");
      await publisher.publish(topic, [signedBy(encodeMessage(command), await sender())]).catch(onTopic);
    },
    now: async () => Date.now(),
    close,
  };
}

/** Gets a token now, because the clients would retry expired credentials in silence. Gives the deployment's project. */
async function signIn(auth: GoogleAuth): Promise<string> {
  await within(CALL_DEADLINE_MS, auth.getAccessToken()).catch((cause) => {
    const [why] = messageOf(cause).split(/\.\s|\n/);
    const fix = "Run `gcloud auth application-default login`, or set DROVER_ENDPOINT to use a sandbox.";
    throw new CliError("NoCredentials", `cannot sign in to Google Cloud (${why}). ${fix}`, { cause });
  });
  return auth.getProjectId().catch(() => {
    throw new InputError("the credentials name no project. Give --project, or --drover-project.");
  });
}

/** A service account's credentials name it. A person's do not, but their token does. */
async function accountOf(auth: GoogleAuth): Promise<string | undefined> {
  const client = await auth.getClient();
  if (!(client instanceof UserRefreshClient)) return (await auth.getCredentials()).client_email;
  return (await client.getTokenInfo((await auth.getAccessToken()) ?? "")).email;
}
