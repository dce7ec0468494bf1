import { valueAt } from "../../sandbox/compute/core/json.ts";
import type { ComputeSimulator } from "../../sandbox/compute/simulator.ts";

export const PROJECT = "shop-prod";
export const COLLEAGUES_TEMPLATE = "good-999";

/**
 * A template's name says all about it. `sick` ones fail their health check, `buggy` ones pass it and serve errors,
 * a `clashing` one gives every VM the same read-write disk, and a `missing` one does not exist.
 */
export const TEMPLATE_NAME = /\b(good|sick|buggy|clashing|missing)-(\d+)\b/g;

/** So does an image's, and it outweighs the template's. Each joins one family. */
export const IMAGE_NAME = /\b(?:good|sick|buggy)-image-\d+\b/g;
export const IMAGES = "projects/shop-images/global/images";
export const FAMILY = `${IMAGES}/family/patches`;

const COPY_NAME = /^(.+)-[0-9a-f]{16}$/;
/** The faults of the templates that Drover has made in this run, whose names say nothing. */
const faultsOfCopies = new Map<string, string[]>();

/** The name of the group that a template of Drover's is named after. */
export const stemOf = (template: string): string | undefined => COPY_NAME.exec(template)?.[1];

function faultsOf(template: string): string[] {
  if (stemOf(template)) return faultsOfCopies.get(template) ?? [];
  return template.startsWith("good-") ? [] : template.split("-", 1);
}

export const isBad = (template: string): boolean => faultsOf(template).length > 0;
export const isSick = (template: string): boolean => faultsOf(template).includes("sick");
export const isBuggy = (template: string): boolean => faultsOf(template).includes("buggy");
export const isClashing = (template: string): boolean => faultsOf(template).includes("clashing");

export function noteCopy(name: string, properties: unknown): void {
  const ofBase = faultsOf(String(valueAt(properties, "labels.release")));
  const [image] = JSON.stringify(valueAt(properties, "disks")).match(IMAGE_NAME) ?? [];
  faultsOfCopies.set(name, image ? [...faultsOf(image), ...ofBase.filter((fault) => fault === "clashing")] : ofBase);
}

function scriptFor(kind: string | undefined): Record<string, string> {
  return {
    "sandbox-health": kind === "sick" ? "failing" : "passing",
    "sandbox-error-percent": kind === "buggy" ? "10" : "0",
  };
}

function addImage(simulator: ComputeSimulator, name: string): void {
  simulator.addImage("shop-images", name, { family: "patches", labels: scriptFor(name.split("-")[0]) });
}

/** Each makes a `data` disk and an external address for its VM, which go with the VM unless something preserves them. */
function addTemplate(simulator: ComputeSimulator, name: string, sharedImage: boolean): void {
  const [kind, number] = name.split("-");
  const sourceImage = `projects/sandbox-images/global/images/${sharedImage ? "shared" : name}`;
  const labels = {
    "sandbox-boot-seconds": String([30, 10, 90][Number(number) % 3]),
    ...scriptFor(kind),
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

/** The templates and images of one run. Each is made when a move first names it. */
export class Stock {
  private readonly made = new Set<string>();

  constructor(private readonly run: { simulator: ComputeSimulator; sharedImage: boolean }) {
    faultsOfCopies.clear();
  }

  provide(text: string): void {
    for (const [name] of text.matchAll(TEMPLATE_NAME)) {
      if (!this.made.has(name)) addTemplate(this.run.simulator, name, this.run.sharedImage);
      this.made.add(name);
    }
    for (const [name] of text.matchAll(IMAGE_NAME)) {
      if (!this.made.has(name)) addImage(this.run.simulator, name);
      this.made.add(name);
    }
  }
}
