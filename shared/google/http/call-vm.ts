import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { SECOND } from "../../time/duration.ts";

/** With the read of a secret before it, a call stays within `CALL_DEADLINE_MS`. */
const VM_DEADLINE_MS = 12 * SECOND;
const MAX_REPLY_MIB = 4;

export interface VmRequest {
  address: string;
  port: number;
  method: string;
  path: string;
  headers: Record<string, string>;
  body?: string;
  /** Text to look for in a 200. Without it, no reply is read. */
  contains?: string;
}

/** Throws when there is no usable reply. Nothing of the reply's text comes back, in an error either. */
export type CallVm = (request: VmRequest) => Promise<{ status: number; lacksText?: boolean }>;

/** `node:http` takes the address apart from the path, so no path can change it, and it follows no redirect. */
export function vmCaller(timeoutMs = VM_DEADLINE_MS): CallVm {
  return async ({ address, port, method, path, headers, body, contains }) => {
    const signal = AbortSignal.timeout(timeoutMs);
    const length = body === undefined ? {} : { "content-length": Buffer.byteLength(body) };
    // A connection that is kept could outlive the VM that has this address.
    const call = request({
      host: address,
      port,
      method,
      path,
      headers: { ...headers, ...length },
      agent: false,
      signal,
    });
    // Once the reply has begun, a failure also ends its stream, and is heard there.
    call.on("error", () => {});
    try {
      const [reply] = (await once(call.end(body), "response", { signal })) as [IncomingMessage];
      const status = reply.statusCode ?? 0;
      const lacksText = status === 200 && contains !== undefined && !(await hasText(reply, contains));
      if (!lacksText) return { status };
      // A reply of no stated length that is cut off looks like one that has ended.
      signal.throwIfAborted();
      return { status, lacksText };
    } catch (error) {
      throw signal.aborted ? new Error(`no whole reply within ${timeoutMs / SECOND}s`) : error;
    } finally {
      call.destroy();
    }
  };
}

/** Keeps only enough of the reply to find the text across two chunks. */
async function hasText(reply: AsyncIterable<Buffer>, text: string): Promise<boolean> {
  const wanted = Buffer.from(text);
  let recent = Buffer.alloc(0);
  let bytes = 0;
  for await (const chunk of reply) {
    bytes += chunk.length;
    if (bytes > MAX_REPLY_MIB * 2 ** 20)
      throw new Error(`the reply is larger than ${MAX_REPLY_MIB} MiB, which is the limit`);
    recent = Buffer.concat([recent.subarray(-wanted.length), chunk]);
    if (recent.includes(wanted)) return true;
  }
  return false;
}
