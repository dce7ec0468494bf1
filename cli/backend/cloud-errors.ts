import type { Store } from "../../shared/engine/ports.ts";
import { CliError, messageOf } from "../errors/errors.ts";
import type { Backend } from "./backend.ts";

const GRPC = { notFound: 5, permissionDenied: 7, unauthenticated: 16 };

/** A `catch` handler that says what a failed Firestore or Pub/Sub call means, and how to put it right. */
export function explaining(resource: string, role: string): (cause: unknown) => never {
  return (cause) => {
    const { code, reason } = cause as { code?: number; reason?: string };
    if (code === GRPC.notFound || reason === "SERVICE_DISABLED") {
      const why = code === GRPC.notFound ? "does not exist" : "cannot be reached, because its API is off";
      const fix = "Deploy Drover there, or check --drover-project, --database and --billing-project.";
      throw new CliError("NotDeployed", `${resource} ${why}. ${fix}`, { cause });
    }
    if (code === GRPC.permissionDenied) {
      const fix = `You need ${role}; drover doctor checks the rest.`;
      throw new CliError("PermissionDenied", `you may not use ${resource}. ${fix} (${messageOf(cause)})`, { cause });
    }
    // When a token cannot be renewed, the library passes on the sign-in server's word for that under another code.
    if (code === GRPC.unauthenticated || /invalid_grant|invalid_rapt/.test(messageOf(cause))) {
      const fix = "Run `gcloud auth application-default login`, and start this command again.";
      throw new CliError("NoCredentials", `your credentials for ${resource} have expired. ${fix}`, { cause });
    }
    throw new CliError("Error", `could not use ${resource}: ${messageOf(cause)}`, { cause });
  };
}

export function explainedStore(store: Store, database: string): Backend["store"] {
  const explained = explaining(database, "roles/datastore.viewer");
  return {
    load: (group) => store.load(group).catch(explained),
    getReceipt: (topic, id) => store.getReceipt(topic, id).catch(explained),
    summaries: (project) => store.summaries(project).catch(explained),
    listGroups: (cursor) => store.listGroups(cursor).catch(explained),
    readJournal: (query) => store.readJournal(query).catch(explained),
    getHeartbeat: () => store.getHeartbeat().catch(explained),
    pipelines: {
      load: (pipeline) => store.pipelines.load(pipeline).catch(explained),
      summaries: () => store.pipelines.summaries().catch(explained),
    },
  };
}
