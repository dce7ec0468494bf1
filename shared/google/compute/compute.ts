import type { Compute } from "../../engine/ports.ts";
import { type GroupId, isZone } from "../../manifest/group-id.ts";
import {
  ComputeError,
  type DiskFacts,
  type InstanceFacts,
  type ManagedInstance,
  type NetworkInterface,
  type Operation,
  type VmProperties,
} from "../../model/compute.ts";
import { type Template, templateFacts } from "../../model/template.ts";
import { messageOf, refusalOf, succeeded } from "../http/api-call.ts";
import type { Transport } from "../http/transport.ts";
import { explainOperation, withActAsAdvice } from "./act-as.ts";
import { nameFilter, requestIdFilter, targetFilter } from "./list-filters.ts";
import { type ComputeRequest, inLocation, mutationRequest, onManager, toApiRequest } from "./requests.ts";

const PAGE_SIZE = 500;

interface Page<Items> {
  items?: Items;
  managedInstances?: Items;
  nextPageToken?: string;
  unreachables?: string[];
  warning?: { code?: string; message?: string };
}

interface Instance {
  name: string;
  id: string;
  creationTimestamp?: string;
  lastStartTimestamp?: string;
  networkInterfaces?: NetworkInterface[];
  labels?: Record<string, string>;
  metadata?: { items?: { key: string; value?: string }[] };
}

interface Disk {
  name: string;
  sourceImage?: string;
  sourceSnapshot?: string;
}

/** Warnings with which a list admits that it left something out. */
const INCOMPLETE = new Set(["UNREACHABLE", "PARTIAL_SUCCESS"]);

export function computeAdapter(transport: Transport): Compute {
  async function call<Body>(request: ComputeRequest): Promise<Body> {
    const response = await transport(encoded(request)).catch((cause: unknown) => {
      throw new ComputeError(0, "noAnswer", `Compute did not answer: ${messageOf(cause)}`, { cause });
    });
    if (succeeded(response)) return response.body as Body;
    const { reason, message } = refusalOf(response);
    throw new ComputeError(response.status, reason, withActAsAdvice(reason, message));
  }

  async function get<Body>(path: string[]): Promise<Body | undefined> {
    try {
      return await call<Body>({ method: "GET", path });
    } catch (error) {
      if (error instanceof ComputeError && error.status === 404) return undefined;
      throw error;
    }
  }

  /** Yields a page at a time, so that a caller can keep less than it was sent. */
  async function* pages<Items>(request: ComputeRequest, partial = false): AsyncGenerator<Items> {
    const tokens = new Set<string>();
    let query: Record<string, string> = { ...request.query, maxResults: String(PAGE_SIZE) };
    for (;;) {
      const page = await call<Page<Items>>({ ...request, query });
      if (!partial) requireComplete(page, page.unreachables?.join(", ") ?? "the list");
      const items = page.items ?? page.managedInstances;
      if (items) yield items;
      if (!page.nextPageToken) return;
      if (tokens.has(page.nextPageToken)) throw new ComputeError(503, "partialList", "Compute repeated a page");
      tokens.add(page.nextPageToken);
      query = { ...query, pageToken: page.nextPageToken };
    }
  }

  async function list<Item>(request: ComputeRequest): Promise<Item[]> {
    const all: Item[] = [];
    for await (const items of pages<Item[]>(request)) all.push(...items);
    return all;
  }

  async function listNamed<Item extends { name: string }, Kept>(
    path: string[],
    names: string[],
    keep: (item: Item) => Kept,
  ): Promise<Kept[]> {
    if (names.length === 0) return [];
    const wanted = new Set(names);
    const filter = nameFilter(names);
    const found: Kept[] = [];
    for await (const items of pages<Item[]>({ method: "GET", path, query: filter ? { filter } : {} })) {
      found.push(...items.filter(({ name }) => wanted.has(name)).map(keep));
    }
    return found;
  }

  async function aggregated<Item>(project: string, collection: string, partial = false): Promise<Item[]> {
    const all: Item[] = [];
    const request: ComputeRequest = {
      method: "GET",
      path: ["projects", project, "aggregated", collection],
      // With this, the error below can name the zone that is down.
      query: { returnPartialSuccess: "true" },
    };
    for await (const scopes of pages<Record<string, Page<never> & Record<string, Item[]>>>(request, partial)) {
      for (const [scope, scoped] of Object.entries(scopes)) {
        if (!partial) requireComplete(scoped, scope);
        all.push(...(scoped[collection] ?? []));
      }
    }
    return all;
  }

  return {
    getManager: (group) => get(onManager(group)),
    getAutoscaler: (group, name) => get(inLocation(group, "autoscalers", name)),
    async listManagedInstances(group) {
      const members = await list<Partial<ManagedInstance>>({
        method: "POST",
        path: onManager(group, "listManagedInstances"),
      });
      return members.map((member) => withLink(member, group));
    },
    listInstanceConfigs: (group) => list({ method: "POST", path: onManager(group, "listPerInstanceConfigs") }),
    listResizeRequests: (group) => list({ method: "GET", path: onManager(group, "resizeRequests") }),
    listManagers: (project, options) => aggregated(project, "instanceGroupManagers", options?.partial),
    listAutoscalers: (project, options) => aggregated(project, "autoscalers", options?.partial),
    send: (group, mutation, requestId) =>
      call<Operation>(mutationRequest(group, mutation, requestId)).then(explainOperation),

    async getOperation(group, name) {
      const operation = await get<Operation>(inLocation(group, "operations", name));
      return operation && explainOperation(operation);
    },

    async listOperations(group, requestId) {
      const filter = requestId === undefined ? targetFilter(group.name) : requestIdFilter(requestId);
      const found = await list<Operation>({ method: "GET", path: inLocation(group, "operations"), query: { filter } });
      return found.map(explainOperation);
    },

    listInstances: (project, zone, names, keysOf) =>
      listNamed(["projects", project, "zones", zone, "instances"], names, (instance: Instance) => ({
        ...instanceFacts(instance),
        ...(keysOf && { properties: propertiesOf(instance, keysOf) }),
      })),
    listDisks: (scope, names) => listNamed([...scope.split("/"), "disks"], names, diskFacts),

    getResource: (path) => get(path.split("/")),
    async getTemplate(path) {
      const template = await get<Template>(path.split("/"));
      return template && templateFacts(template);
    },
  };
}

function encoded(request: ComputeRequest): ReturnType<typeof toApiRequest> {
  try {
    return toApiRequest(request);
  } catch (cause) {
    throw new ComputeError(400, "invalid", messageOf(cause), { cause });
  }
}

/** A group that is missing from a partial list would look deleted. */
function requireComplete({ unreachables, warning }: Page<unknown>, scope: string): void {
  if (!unreachables?.length && !INCOMPLETE.has(warning?.code ?? "")) return;
  throw new ComputeError(503, "partialList", `Compute could not read all of ${scope}`);
}

/** A member whose instance is still to be made may have no link. Only a zonal group can say where it will be. */
function withLink(member: Partial<ManagedInstance>, { location }: GroupId): ManagedInstance {
  const zone = isZone(location) ? `zones/${location}/` : "";
  return { ...member, instance: member.instance ?? `${zone}instances/${member.name}` };
}

function instanceFacts({
  name,
  id,
  creationTimestamp,
  lastStartTimestamp,
  metadata,
  networkInterfaces,
}: Instance): InstanceFacts {
  const template = metadata?.items?.find(({ key }) => key === "instance-template")?.value;
  const interfaces = networkInterfaces?.map(({ network, networkIP }) => ({ network, networkIP }));
  return { name, id, template, creationTimestamp, lastStartTimestamp, interfaces };
}

/** A startup script can be large, so no more metadata is kept than is needed. */
function propertiesOf({ labels = {}, metadata }: Instance, keysOf: VmProperties): VmProperties {
  const items = (metadata?.items ?? []).filter(({ key }) => Object.hasOwn(keysOf.metadata ?? {}, key));
  return {
    labels: Object.fromEntries(Object.entries(labels).filter(([key]) => Object.hasOwn(keysOf.labels ?? {}, key))),
    metadata: Object.fromEntries(items.map(({ key, value = "" }) => [key, value])),
  };
}

function diskFacts({ name, sourceImage, sourceSnapshot }: Disk): DiskFacts {
  return { name, image: sourceImage ?? sourceSnapshot };
}
