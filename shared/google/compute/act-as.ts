import type { ApiError, Operation } from "../../model/compute.ts";

const REFUSAL = /does not have access to service account(?: ['"]([^'"\s]+@[^'"\s]+)['"])?/i;
/** Compute makes a group's VMs as this agent of Google's, whose roles the module does not set. */
const GOOGLES_AGENT = /User: '\d+@cloudservices\.gserviceaccount\.com'/;

/** Google advises granting the role by hand. The module grants it, so its setting is named first. */
export function withActAsAdvice(code: string | undefined, message: string): string {
  const refusal = REFUSAL.exec(message);
  if ((!refusal && code !== "SERVICE_ACCOUNT_ACCESS_DENIED") || GOOGLES_AGENT.test(message)) return message;
  const account = refusal?.[1] ?? "its address";
  const advice = `add ${account} to the module's \`vm_service_accounts\` and deploy again`;
  return `Drover may not act as the template's service account: ${advice}. Compute said: ${message}`;
}

export function explainOperation(operation: Operation): Operation {
  const errors = operation.error?.errors?.map(
    (error): ApiError => ({ ...error, message: withActAsAdvice(error.code, error.message ?? "the operation failed") }),
  );
  return errors ? { ...operation, error: { ...operation.error, errors } } : operation;
}
