import { CliError, messageOf } from "../errors/errors.ts";

const GRPC = { notFound: 5, permissionDenied: 7 };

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
    throw new CliError("Error", `could not use ${resource}: ${messageOf(cause)}`, { cause });
  };
}
