import { locationPath } from "../../shared/manifest/group-id.ts";
import { nameOf } from "../../shared/manifest/links.ts";
import { CONFIG_KEY, type Scratch } from "./scratch.ts";
import type { UserCompute } from "./user-compute.ts";

interface Instance {
  status: string;
  lastStartTimestamp?: string;
  metadata?: { items?: { key: string; value?: string }[] };
  disks?: { source?: string; boot?: boolean }[];
}

/** What an instance itself shows, whatever its group or Drover says of it. */
export interface Vm {
  /** Compute's own, or `ABSENT`. */
  status: string;
  template?: string;
  config?: string;
  dataDisk?: string;
  startedAt?: string;
}

const FIELD_NAMES: Record<keyof Vm, string> = {
  status: "status",
  template: "template",
  config: `${CONFIG_KEY} metadata`,
  dataDisk: "data disk",
  startedAt: "last start",
};

export async function readVm(compute: UserCompute, { id }: Scratch, name: string): Promise<Vm> {
  const instance = await compute.find<Instance>(`${locationPath(id)}/instances/${name}`);
  if (!instance) return { status: "ABSENT" };
  const item = (wanted: string): string | undefined =>
    instance.metadata?.items?.find(({ key }) => key === wanted)?.value;
  const [template, dataDisk] = [item("instance-template"), instance.disks?.find(({ boot }) => !boot)?.source];
  return {
    status: instance.status,
    template: template && nameOf(template),
    config: item(CONFIG_KEY),
    dataDisk: dataDisk && nameOf(dataDisk),
    startedAt: instance.lastStartTimestamp,
  };
}

/** In words, each field of `wanted` that the VM does not show. */
export function differences(name: string, vm: Vm, wanted: Vm): string[] {
  if (vm.status === "ABSENT" && wanted.status !== "ABSENT") return [`${name} does not exist`];
  return (Object.keys(wanted) as (keyof Vm)[])
    .filter((field) => vm[field] !== wanted[field])
    .map((field) => `the ${FIELD_NAMES[field]} of ${name} is ${vm[field] ?? "unset"}, not ${wanted[field] ?? "unset"}`);
}
