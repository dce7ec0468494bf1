import { Firestore } from "@google-cloud/firestore";
import { type AuthClient, GoogleAuth, OAuth2Client } from "google-auth-library";
import type { Compute, Store } from "../engine/ports.ts";
import { computeAdapter } from "./compute/compute.ts";
import { DEFAULT_DATABASE } from "./firestore/layout.ts";
import { firestoreStore } from "./firestore/store.ts";
import { googleTransport } from "./http/google-transport.ts";
import type { Transport } from "./http/transport.ts";
import { type Publisher, pubsubPublisher } from "./messaging/pubsub.ts";
import { lazy } from "./runtime/lazy.ts";

export interface ClientOptions {
  /** Where Drover is deployed. The default is the credentials' own project. */
  project?: string;
  database?: string;
  journalDays?: number;
  /** Pays for the calls, in place of the credentials' own quota project. */
  billingProject?: string;
  /** A sandbox that answers REST calls in Google's place. No credentials are looked for or sent. */
  endpoint?: string;
}

export interface GoogleClients {
  project: string;
  /** Signed REST calls to any Google API. */
  transport: Transport;
  compute: Compute;
  store: Store;
  publisher: Publisher;
  /** Absent in the sandbox, where there is no identity to prove. */
  idTokenFor?: (audience: string) => Promise<string>;
  close(): Promise<void>;
}

/** Connects with Application Default Credentials. Importing this file loads Google's libraries, so do that lazily. */
export async function openClients(options: ClientOptions): Promise<GoogleClients> {
  const { database = DEFAULT_DATABASE, billingProject, endpoint } = options;
  const auth = endpoint
    ? undefined
    : new GoogleAuth({ projectId: options.project, scopes: "https://www.googleapis.com/auth/cloud-platform" });
  const authClient: AuthClient = (await auth?.getClient()) ?? placeholderCredentials();
  if (billingProject) authClient.quotaProjectId = billingProject;
  const project = options.project ?? (await auth?.getProjectId()) ?? "sandbox";

  const transport = googleTransport(authClient, endpoint);
  const firestore = new Firestore({ projectId: project, databaseId: database, authClient });
  // The library pins its own copy of the auth package, whose class is the same but for its private fields.
  const publisher = pubsubPublisher({ projectId: project, authClient: authClient as never });
  return {
    project,
    transport,
    compute: computeAdapter(transport),
    store: firestoreStore(firestore, options.journalDays),
    publisher,
    idTokenFor: auth && idTokens(auth),
    async close() {
      await Promise.all([firestore.terminate(), publisher.close()]);
    },
  };
}

/** A token with no expiry is never refreshed, so this contacts nobody. */
export function placeholderCredentials(): AuthClient {
  return new OAuth2Client({ credentials: { access_token: "sandbox" } });
}

/** One client for each audience, which keeps its token until that expires. */
function idTokens(auth: GoogleAuth): (audience: string) => Promise<string> {
  const clients = new Map<string, () => Promise<AuthClient>>();
  return async (audience) => {
    const client = clients.get(audience) ?? lazy(() => auth.getIdTokenClient(audience));
    clients.set(audience, client);
    const headers = await (await client()).getRequestHeaders();
    return headers.get("authorization")?.replace(/^Bearer /, "") ?? "";
  };
}
