import type { AuthClient } from "google-auth-library";
import { CALL_DEADLINE_MS } from "../model/compute.ts";
import { succeeded } from "./api-call.ts";
import { COMPUTE_CLIENTS, clientKey } from "./compute-clients.ts";
import { lazy } from "./lazy.ts";
import { asSent, type ProtoType, survivesEncoding } from "./proto-json.ts";
import { type ApiRequest, type ApiResponse, type Transport, toApiResponse } from "./transport.ts";
import { within } from "./within.ts";

interface Rpc {
  name: string;
  parsedOptions: { "(google.api.http)"?: Record<string, string> }[];
  resolvedRequestType: ProtoType;
  resolvedResponseType: ProtoType;
}

interface Client {
  initialize(): Promise<unknown>;
  innerApiCalls: Record<string, (request: object, options: object) => Promise<unknown[]>>;
  _protos: { lookupService(name: string): { methodsArray: Rpc[] } };
}

/** Carries Compute's answer through the library, which would turn its status and reason into a gRPC code. */
class Refusal extends Error {
  readonly answer: ApiResponse;

  constructor(answer: ApiResponse) {
    super(`HTTP ${answer.status}`);
    this.answer = answer;
  }
}

/**
 * Sends Compute's reads and plain mutations through `@google-cloud/compute`, and the rest through `plain`:
 * - merge patches, and any other body that the library would alter;
 * - reads of operations, whose `status` is the one enum in which it drops a value that it does not know.
 */
export function libraryTransport(auth: AuthClient, origin: string, plain: Transport): Transport {
  const services = new Map(
    Object.entries(COMPUTE_CLIENTS).map(([key, load]) => [key, lazy(async () => open(await load(), auth, origin))]),
  );

  return async (request) => {
    const service = request.service === "compute" ? services.get(clientKey(request.path)) : undefined;
    if (!service || request.method === "PATCH") return plain(request);
    const send = async (): Promise<ApiResponse> => {
      const { client, rpcs } = await service();
      for (const rpc of rpcs) {
        const message = messageFor(rpc, request);
        if (message && survivesEncoding(message, rpc.resolvedRequestType)) return invoke(client, rpc, message);
      }
      return plain(request);
    };
    return within(CALL_DEADLINE_MS, send());
  };
}

async function open(
  module: Record<string, unknown>,
  auth: AuthClient,
  origin: string,
): Promise<{ client: Client; rpcs: Rpc[] }> {
  // Each file is CommonJS, and exports one class named for its service.
  const exported = (module.default ?? module) as Record<string, new (options: object) => Client>;
  const [name, ServiceClient] = Object.entries(exported).find(([key]) => key.endsWith("Client")) ?? [];
  if (!name || !ServiceClient) throw new Error("@google-cloud/compute no longer exports a client from each file");
  const { hostname, port, protocol } = new URL(origin);
  const client = new ServiceClient({
    apiEndpoint: hostname,
    port: Number(port) || undefined,
    protocol: protocol.slice(0, -1),
    auth: withDeadline(auth),
  });
  await client.initialize();
  const service = client._protos.lookupService(`google.cloud.compute.v1.${name.replace(/Client$/, "")}`);
  return { client, rpcs: service.methodsArray };
}

/** Over REST the library ignores its own `timeout`, so the deadline goes where it asks for a signed request. */
function withDeadline(auth: AuthClient): object {
  return {
    getRequestHeaders: auth.getRequestHeaders.bind(auth),
    async fetch(url: string, init: object): Promise<{ ok: true; status: number; arrayBuffer(): Promise<unknown> }> {
      const { status, data } = await auth.request<ArrayBuffer>({
        ...init,
        url,
        signal: AbortSignal.timeout(CALL_DEADLINE_MS),
        responseType: "arraybuffer",
        retry: false,
        validateStatus: () => true,
      });
      if (!succeeded({ status, body: data })) throw new Refusal(toApiResponse(status, Buffer.from(data).toString()));
      return { ok: true, status, arrayBuffer: async () => data };
    },
  };
}

/** The library's request message for a REST request, if this is the RPC that serves it. */
function messageFor(rpc: Rpc, { method, path, query, body }: ApiRequest): Record<string, unknown> | undefined {
  const rule = rpc.parsedOptions.find((option) => option["(google.api.http)"])?.["(google.api.http)"];
  const template = rule?.[method.toLowerCase()]?.split("/");
  const segments = path.split("/");
  if (!rule || template?.length !== segments.length) return undefined;
  const message: Record<string, unknown> = { ...query };
  for (const [index, segment] of segments.entries()) {
    const field = /^\{(\w+)\}$/.exec(template[index] ?? "")?.[1];
    if (field) message[camelCase(field)] = decodeURIComponent(segment);
    else if (segment !== template[index]) return undefined;
  }
  if (rule.body) message[camelCase(rule.body)] = body;
  return message;
}

async function invoke(client: Client, rpc: Rpc, message: object): Promise<ApiResponse> {
  const call = client.innerApiCalls[rpc.name.replace(/^./, (first) => first.toLowerCase())];
  if (!call) throw new Error(`@google-cloud/compute has no method ${rpc.name}`);
  try {
    // A list gives its items, its next request, and then the page as a whole.
    const [result, , page] = await call(message, { autoPaginate: false, retry: null });
    return { status: 200, body: asSent(page ?? result, rpc.resolvedResponseType) };
  } catch (error) {
    if (error instanceof Refusal) return error.answer;
    throw error;
  }
}

function camelCase(name: string): string {
  return name.replace(/_(.)/g, (_match, letter: string) => letter.toUpperCase());
}
