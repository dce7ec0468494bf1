import { CALL_DEADLINE_MS } from "../../model/compute.ts";
import { bodyOf, encodePath } from "../http/api-call.ts";
import type { ApiRequest, Transport } from "../http/transport.ts";

/** A write takes up to three requests, which share one deadline. */
const request = { service: "secretmanager", timeoutMs: Math.floor(CALL_DEADLINE_MS / 3) } satisfies Partial<ApiRequest>;

/** `secret` is `projects/P/secrets/NAME`. Undefined when it has no latest version that can be read. */
export async function readSecret(transport: Transport, secret: string): Promise<string | undefined> {
  const response = await transport({ ...request, method: "GET", path: `${pathOf(secret)}/versions/latest:access` });
  // A version that was disabled or destroyed gives 400.
  if (response.status === 404 || response.status === 400) return undefined;
  const { payload } = bodyOf<{ payload?: { data?: string } }>(response, `reading ${secret}`);
  return Buffer.from(payload?.data ?? "", "base64").toString();
}

/** Every version costs money, so one is added only when the latest differs. */
export async function writeSecret(transport: Transport, secret: string, payload: string): Promise<void> {
  const latest = await readSecret(transport, secret);
  if (latest === payload) return;
  if (latest === undefined) await createSecret(transport, secret);
  const body = { payload: { data: Buffer.from(payload).toString("base64") } };
  const response = await transport({ ...request, method: "POST", path: `${pathOf(secret)}:addVersion`, body });
  bodyOf(response, `writing ${secret}`);
}

async function createSecret(transport: Transport, secret: string): Promise<void> {
  const nameStart = secret.lastIndexOf("/");
  const response = await transport({
    ...request,
    method: "POST",
    path: pathOf(secret.slice(0, nameStart)),
    query: { secretId: secret.slice(nameStart + 1) },
    body: { replication: { automatic: {} } },
  });
  // Someone who may not create secrets can still fill one that was made for them.
  if (response.status !== 409 && response.status !== 403) bodyOf(response, `creating ${secret}`);
}

function pathOf(resource: string): string {
  return `/v1/${encodePath(...resource.split("/"))}`;
}
