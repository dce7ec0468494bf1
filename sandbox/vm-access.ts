import type { VmAccess } from "../shared/model/vm-access.ts";

/** The sandbox's stand-ins for a deployment's `vm_ports`, `vpc_egress` and `hook_secrets`. */
export interface VmOptions {
  /** The default is any. */
  vmPorts?: number[];
  /** `projects/P/global/networks/NAME`. The default is any. */
  vpcEgress?: string;
  /** Their values, by name. */
  hookSecrets?: Record<string, string>;
}

export function hookSecretPath(name: string): string {
  return `projects/sandbox/secrets/${name}`;
}

export function sandboxVmAccess({ vmPorts, vpcEgress, hookSecrets = {} }: VmOptions): VmAccess {
  const secrets = Object.keys(hookSecrets).map(hookSecretPath);
  return { network: vpcEgress, ports: vmPorts ?? "any", secrets, range: "loopback" };
}
