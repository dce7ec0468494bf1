import type { Body, TemplateFacts } from "./compute.ts";

// Compute's templates and images, whole. Fields that are not listed here pass through.

export interface Template {
  description?: string;
  properties?: TemplateProperties;
}

export interface TemplateProperties extends Body {
  machineType?: string;
  labels?: Record<string, string>;
  metadata?: Body & { items?: { key: string; value?: string }[] };
  scheduling?: { maxRunDuration?: object; terminationTime?: string; provisioningModel?: string };
  disks?: TemplateDisk[];
  networkInterfaces?: { network?: string }[];
}

export interface TemplateDisk extends Body {
  deviceName?: string;
  boot?: boolean;
  mode?: string;
  source?: string;
  initializeParams?: Body & { diskName?: string; diskSizeGb?: string; sourceImage?: string; sourceSnapshot?: string };
}

export interface Image {
  name: string;
  status?: string;
  diskSizeGb?: string;
  deprecated?: { state?: string; replacement?: string };
  imageEncryptionKey?: Body;
}

/** A read that a release depends on. Compute's refusal is an answer, and must not keep the group from being read. */
export type Lookup<Resource = unknown> =
  { kind: "found"; resource: Resource } | { kind: "missing" } | { kind: "denied"; message: string };

export function bootDiskIn({ disks }: TemplateProperties): TemplateDisk | undefined {
  return disks?.find(({ boot }) => boot);
}

export function templateFacts({ properties }: Template): TemplateFacts {
  const disks = (properties?.disks ?? []).map(({ deviceName, boot, mode, source, initializeParams }) => ({
    deviceName,
    boot,
    mode,
    source,
    diskName: initializeParams?.diskName,
    image: initializeParams?.sourceImage ?? initializeParams?.sourceSnapshot,
  }));
  const { maxRunDuration, terminationTime, provisioningModel } = properties?.scheduling ?? {};
  const limitsRun = maxRunDuration || terminationTime || provisioningModel === "RESERVATION_BOUND";
  const interfaces = properties?.networkInterfaces?.map(({ network }) => ({ network }));
  return limitsRun ? { disks, interfaces, limitsRun: true } : { disks, interfaces };
}
