import type { ComputeSimulator } from "../../sandbox/compute/simulator.ts";

export const PROJECT = "shop-prod";
export const COLLEAGUES_TEMPLATE = "good-999";

/**
 * A template's name says all about it. `sick` ones fail their health check, `buggy` ones pass it and serve errors,
 * a `clashing` one gives every VM the same read-write disk, and a `missing` one does not exist.
 */
export const TEMPLATE_NAME = /\b(good|sick|buggy|clashing|missing)-(\d+)\b/g;

export const isBad = (template: string): boolean => !template.startsWith("good-");
export const isSick = (template: string): boolean => template.startsWith("sick-");

/** Each makes a `data` disk and an external address for its VM, which go with the VM unless something preserves them. */
export function addTemplate(simulator: ComputeSimulator, name: string, sharedImage: boolean): void {
  const [kind, number] = name.split("-");
  const sourceImage = `projects/sandbox-images/global/images/${sharedImage ? "shared" : name}`;
  const labels = {
    "sandbox-boot-seconds": String([30, 10, 90][Number(number) % 3]),
    "sandbox-health": kind === "sick" ? "failing" : "passing",
    "sandbox-error-percent": kind === "buggy" ? "10" : "0",
    release: name,
  };
  const disks = [
    { deviceName: "boot", boot: true, autoDelete: true, initializeParams: { sourceImage } },
    { deviceName: "data", autoDelete: true, initializeParams: { diskSizeGb: "100" } },
    ...(kind === "clashing" ? [{ deviceName: "shared", source: `disk${number}` }] : []),
  ];
  const networkInterfaces = [{ network: "global/networks/default", accessConfigs: [{ type: "ONE_TO_ONE_NAT" }] }];
  simulator.addTemplate(PROJECT, name, { labels, properties: { disks, networkInterfaces } });
  if (kind === "missing") simulator.deleteTemplate(PROJECT, name);
}
