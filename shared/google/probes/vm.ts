import type { Answer, Probe } from "../../model/probes.ts";
import { addressOf, callRefusal, listedSecret, NO_VPC_EGRESS, type VmAccess } from "../../model/vm-access.ts";
import { messageOf } from "../http/api-call.ts";
import type { CallVm } from "../http/call-vm.ts";
import type { Transport } from "../http/transport.ts";
import { readSecret } from "../secrets/secrets.ts";

export interface VmProberOptions {
  transport: Transport;
  callVm: CallVm;
  vmAccess?: VmAccess;
}

/** The deployment's limits are applied again here, since they may have changed since the manifest was accepted. */
export function vmProber({
  transport,
  callVm,
  vmAccess,
}: VmProberOptions): (probe: Extract<Probe, { kind: "http" }>) => Promise<Answer> {
  // Calls that are made together share one read. None is kept, so a new version takes effect at once.
  const reads = new Map<string, Promise<string>>();
  function headerIn(secret: string): Promise<string> {
    const read = reads.get(secret) ?? readHeader(transport, secret).finally(() => reads.delete(secret));
    reads.set(secret, read);
    return read;
  }

  return async ({ vm, call, body: about, interfaces = [] }) => {
    if (!vmAccess) throw new Error(NO_VPC_EGRESS.message);
    const address = callRefusal(call, vmAccess) ?? addressOf(vm, interfaces, vmAccess);
    if (typeof address !== "string") throw new Error(address.message);

    const { port, path, body, contains, authSecret, method = body === undefined ? "GET" : "POST" } = call;
    const secret = authSecret && listedSecret(vmAccess, authSecret);
    const headers = {
      "user-agent": "drover",
      "drover-id": about.id,
      "drover-group": about.group,
      "drover-instance": vm,
      "drover-template": about.template,
      "drover-phase": about.phase,
      ...(body !== undefined && { "content-type": /^\s*[[{]/.test(body) ? "application/json" : "text/plain" }),
      ...(secret && { authorization: await headerIn(secret) }),
    };
    try {
      return { kind: "vmReply", ...(await callVm({ address, port, method, path, headers, body, contains })) };
    } catch (cause) {
      const message = `calling port ${port} of ${vm}: ${messageOf(cause)}`;
      if ((cause as NodeJS.ErrnoException).code === "ECONNREFUSED")
        return { kind: "noData", message, nothingListens: true };
      throw new Error(message, { cause });
    }
  };
}

async function readHeader(transport: Transport, secret: string): Promise<string> {
  // A secret that was made with `echo` ends in a line break.
  const header = (await readSecret(transport, secret))?.trim();
  if (!header) throw new Error(`${secret} does not exist, or has no enabled version with a value`);
  if (/[^ -~]/.test(header)) throw new Error(`${secret} cannot be a header: it must be one line of ASCII`);
  return header;
}
