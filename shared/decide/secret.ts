import { MINUTE } from "../manifest/duration.ts";
import { groupId } from "../manifest/group-id.ts";
import { digest } from "../model/digest.ts";
import type { Probe } from "../model/probes.ts";
import type { GroupRecord } from "../model/record.ts";
import type { Snapshot } from "./observed.ts";
import { isPaused, type Pass, wakeAt } from "./pass.ts";

const QUESTION = "secret";
const RETRY_MS = 5 * MINUTE;

/** The group's links and preserved addresses, if the secret does not hold them yet. */
function outdatedSecret(record: GroupRecord, { manager, autoscaler, vms }: Snapshot): Probe | undefined {
  const name = record.intent.spec.management?.writeConnectionSecretTo;
  if (!name || !manager || record.intent.deletion || isPaused(record)) return undefined;
  const addresses = vms.flatMap((vm) => {
    const [internalIPs, externalIPs] = (["internalIPs", "externalIPs"] as const).map((kind) => {
      const kept = Object.entries({ ...vm.policyState?.[kind], ...vm.appliedState?.[kind] });
      return kept.length > 0 ? Object.fromEntries(kept.map(([nic, { ipAddress }]) => [nic, ipAddress])) : undefined;
    });
    return internalIPs || externalIPs ? [[vm.name, { zone: vm.zone, internalIPs, externalIPs }]] : [];
  });
  const payload = JSON.stringify({
    group: record.group,
    selfLink: manager.selfLink,
    instanceGroup: manager.instanceGroup,
    autoscaler: manager.status?.autoscaler && autoscaler?.selfLink,
    namedPorts: manager.namedPorts ?? [],
    addresses: Object.fromEntries(addresses),
  });
  const secret = name.includes("/") ? name : `projects/${groupId(record.group).project}/secrets/${name}`;
  const probe = { kind: "secret", secret, payload } as const;
  return digest(probe) === record.secret?.digest ? undefined : probe;
}

export function secretProbes(record: GroupRecord, snapshot: Snapshot, now: number): [string, Probe[]][] {
  const probe = (record.secret?.retryAt ?? now) <= now ? outdatedSecret(record, snapshot) : undefined;
  return probe ? [[QUESTION, [probe]]] : [];
}

export function followSecret(pass: Pass): void {
  const { record, now } = pass;
  const probe = outdatedSecret(record, pass);
  const answer = pass.answers[QUESTION]?.[0];
  if (!probe) return;
  if (answer?.kind === "written") record.secret = { digest: digest(probe) };
  if (answer?.kind === "noData") record.secret = { error: answer.message, retryAt: now + RETRY_MS };
  if (!record.secret?.error) return;
  wakeAt(pass, record.secret.retryAt ?? now);
  const message = `could not write the connection secret: ${record.secret.error}`;
  pass.obstacles.push({ kind: "failure", reason: "SecretNotWritten", message });
}
