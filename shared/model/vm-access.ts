import { nameOf, relativePath, sameResource } from "../manifest/links.ts";
import type { HttpCall } from "../manifest/types.ts";
import type { Cause } from "./cause.ts";
import type { NetworkInterface } from "./compute.ts";
import { listOf } from "./wording.ts";

/** What a deployment lets `http` calls reach. */
export interface VmAccess {
  /** `projects/P/global/networks/NAME`. Only a sandbox has none, and reaches every network. */
  network?: string;
  ports: number[] | "any";
  /** Each is `projects/P/secrets/NAME`, and no two share a name. */
  secrets: string[];
  /** A sandbox's VMs are on loopback, and it must never call a real one. */
  range: keyof typeof RANGES;
}

const RANGES = {
  /** RFC 1918 and RFC 6598, which are what leaves a function through its VPC. */
  private: /^(?:10|172\.(?:1[6-9]|2\d|3[01])|192\.168|100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7]))(?:\.\d{1,3}){2,3}$/,
  loopback: /^127(?:\.\d{1,3}){3}$/,
};

const WHERE = "where Drover is deployed";

export const NO_VPC_EGRESS: Cause = {
  reason: "NoVpcEgress",
  message: `an http call needs a way to the VMs; set vpc_egress and vm_ports ${WHERE}`,
};

/** The path of the listed secret that a manifest means. */
export function listedSecret({ secrets }: VmAccess, named: string): string | undefined {
  return secrets.find((secret) => secret === named || nameOf(secret) === named);
}

export function callRefusal({ port, authSecret }: HttpCall, access: VmAccess): Cause | undefined {
  if (access.ports !== "any" && !access.ports.includes(port)) {
    return { reason: "VmPortNotAllowed", message: `port ${port} is not allowed; add it to vm_ports ${WHERE}` };
  }
  if (authSecret === undefined || listedSecret(access, authSecret)) return undefined;
  // The name is left out, in case it is a token that was pasted in its place.
  const listed = access.secrets.length > 0 ? listOf(access.secrets.map(nameOf)) : "none";
  const message = `authSecret is not one of hook_secrets (${listed}); add it ${WHERE}`;
  return { reason: "HookSecretNotAllowed", message };
}

function isReached({ network }: NetworkInterface, access: VmAccess): boolean {
  return access.network === undefined || sameResource(network, access.network);
}

/** On another network, the same address would be someone else's. */
export function networkRefusal(owner: string, interfaces: NetworkInterface[], access: VmAccess): Cause | undefined {
  if (interfaces.some((one) => isReached(one, access))) return undefined;
  const networks = listOf(interfaces.map(({ network = "no network" }) => relativePath(network)));
  const message = `${owner} is on ${networks}, but http calls reach only ${access.network}, the deployment's vpc_egress; use a webhook`;
  return { reason: "NetworkNotReachable", message };
}

/** Where to call a VM: its first interface on the deployment's network. */
export function addressOf(vm: string, interfaces: NetworkInterface[], access: VmAccess): string | Cause {
  if (interfaces.length === 0) return { reason: "NoAddress", message: `${vm} has no instance to call` };
  const address = interfaces.find((one) => isReached(one, access))?.networkIP;
  if (address !== undefined && RANGES[access.range].test(address)) return address;
  const fault = address ? `${vm}'s address ${address} is not a ${access.range} one` : `${vm} has no IPv4 address`;
  return networkRefusal(vm, interfaces, access) ?? { reason: "NoAddress", message: `${fault}, so it is not called` };
}
