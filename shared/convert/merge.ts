import { groupKey } from "../manifest/group-id.ts";
import { formatDuration, parseDuration, SECOND } from "../time/duration.ts";
import type { Findings } from "./findings.ts";
import type { GroupParts } from "./gather.ts";
import { ALL_POLICIES, type Part, tidy } from "./part.ts";
import { withOneTemplate, withShortLinks } from "./shortest.ts";
import { asText, type Fields, fieldsOf, isBlank, listOf, textAt, withoutUndefined } from "./values.ts";

type Note = (message: string) => void;

export function partsOf({ manager, autoscaler, configs }: GroupParts): Part[] {
  return [manager, autoscaler, ...configs.values()].filter((part) => part !== undefined);
}

/** One manifest, not yet validated, for a group with its autoscaler and its configs. */
export function mergedManifest(all: GroupParts, findings: Findings): Fields {
  const note: Note = (message) => findings.note(groupKey(all.id), message);
  const group = withoutBorrowedManager(all);
  const { id, manager, autoscaler, configs } = group;
  if (!manager) note("the manifest has no manager, so the group itself stays with its present owner");

  const paced = manager && withPacing(managerOf(group, manager, note), note);
  const autoscalerName = autoscaler?.name === id.name ? undefined : autoscaler?.name;
  const spec = withoutUndefined({
    manager: isBlank(paced?.manager) ? undefined : paced?.manager,
    autoscaler: autoscaler && withoutUndefined({ name: autoscalerName, ...autoscaler.body }),
    instances: configs.size > 0 ? Object.fromEntries([...configs].map(([name, { body }]) => [name, body])) : undefined,
    rollout: paced?.rollout,
    disruption: paced?.disruption,
    management: managementOf(partsOf(group), note),
  });
  const metadata = { name: id.name, project: id.project, location: id.location };
  return { apiVersion: "drover/v1", kind: "Group", metadata, spec: withShortLinks(spec, id) };
}

/** A group that is only observed, so that other resources can refer to it, is not this manifest's to manage. */
function withoutBorrowedManager(group: GroupParts): GroupParts {
  const onlyObserves = (part: Part): boolean => part.policies.every((policy) => policy === "Observe");
  const isBorrowed = group.manager && onlyObserves(group.manager) && !partsOf(group).every(onlyObserves);
  return isBorrowed ? { ...group, manager: undefined } : group;
}

function managerOf(group: GroupParts, manager: Part, note: Note): Fields {
  const { instanceTemplate, versions } = manager.body;
  const body = withoutUndefined({
    ...manager.body,
    // Compute reports both, and a manifest takes one.
    instanceTemplate: manager.observed && versions ? undefined : instanceTemplate,
    targetSize: sizeOf(group, manager, note),
  });
  const isPlain = listOf(versions).every((version) => Object.keys(fieldsOf(version)).length === 1);
  return isPlain && body.instanceTemplate === undefined ? withOneTemplate(body) : body;
}

function sizeOf({ autoscaler, configs }: GroupParts, manager: Part, note: Note): unknown {
  const size = manager.body.targetSize;
  if (manager.autoscaled && !autoscaler) note("its autoscaler is not in the input, and stays with its present owner");
  if (manager.observed && (autoscaler || manager.autoscaled)) return undefined;
  const count = Number(asText(size));
  if (configs.size === 0 || Number.isNaN(count)) return size;

  const added = [...configs.values()].filter((config) => config.addsToSize).length;
  const total = Math.max(count + added, configs.size);
  const difference = "the Terraform provider adds each per-instance config to the size, and Drover counts them in it";
  if (manager.sizeMayBeStale) {
    note(
      `${difference}. The saved size of ${count} may be either, so targetSize is left out and the group keeps its size`,
    );
    return undefined;
  }
  if (!manager.observed || added > 0) {
    note(`${difference}. targetSize is ${total}: ${configs.size} named and ${total - configs.size} unnamed`);
    return total;
  }
  return total === configs.size ? undefined : total;
}

/** `minReadySec` is not in the v1 API, so Drover does that waiting itself. */
function withPacing(body: Fields, note: Note): { manager: Fields; rollout?: Fields; disruption?: Fields } {
  const { minReadySec, ...policy } = fieldsOf(body.updatePolicy);
  const manager = withoutUndefined({ ...body, updatePolicy: tidy(policy, "updatePolicy") });
  if (minReadySec === undefined || asText(minReadySec) === "0") return { manager };

  const disruption = { minReady: `${asText(minReadySec)}s` };
  if (policy.type !== "PROACTIVE" || listOf(manager.versions).length > 1) {
    note("min_ready_sec became disruption.minReady, which paces Drover's own restarts, and not Google's updater");
    return { manager, disruption };
  }
  note(
    "min_ready_sec became disruption.minReady with a rollout: a new template reaches the VMs in waves of " +
      "disruption.maxUnavailable, one VM by default",
  );
  const versionName = textAt(manager, "versions", 0, "name");
  if (versionName) note(`version name "${versionName}" is not carried, as a rollout takes none; a live group keeps it`);
  return { manager: withOneTemplate(manager), rollout: {}, disruption };
}

function managementOf(parts: Part[], note: Note): unknown {
  const policies = ALL_POLICIES.filter((policy) => parts.every((part) => part.policies.includes(policy)));
  if (parts.some((part) => part.policies.length > policies.length)) {
    note(`its resources allow different actions, and a manifest has one set of policies: only ${policies.join(", ")}`);
  }
  const initOnly = parts.flatMap(({ role, initOnly = [] }) => initOnly.map((path) => `${role}.${path}`));
  const [secret, ...otherSecrets] = new Set(parts.flatMap((part) => part.connectionSecret ?? []));
  if (secret) note(`connection details now go to the Secret Manager secret ${secret}, and not to a Kubernetes Secret`);
  if (otherSecrets.length > 0) note(`a group has one connection secret; not carried: ${otherSecrets.join(", ")}`);

  const management = {
    policies: policies.length < ALL_POLICIES.length ? policies : undefined,
    initOnly: initOnly.length > 0 ? initOnly : undefined,
    timeouts: Object.fromEntries(["create", "update", "delete"].map((verb) => [verb, timeoutOf(parts, verb, note)])),
    writeConnectionSecretTo: secret,
  };
  return tidy(management, "management");
}

/** The longest of the resources' timeouts. Text that is no duration is passed on, for validation to report. */
function timeoutOf(parts: Part[], verb: string, note: Note): string | undefined {
  const stated = parts.flatMap((part) => part.timeouts?.[verb] ?? []).map(asText);
  const unreadable = stated.find((text) => parseDuration(text) === undefined);
  if (stated.length === 0 || unreadable !== undefined) return unreadable;
  const lengths = new Set(stated.map((text) => parseDuration(text) ?? 0));
  const longest = formatDuration(Math.max(SECOND, ...lengths));
  if (lengths.size > 1) note(`its resources have different ${verb} timeouts; the longest, ${longest}, covers them all`);
  return longest;
}
