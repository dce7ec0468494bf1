import { groupId } from "../../manifest/group-id.ts";
import { digest } from "../../model/digest.ts";
import type { Probe } from "../../model/probes.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import { MINUTE } from "../../time/duration.ts";
import type { Draft, Facts } from "../group/facts.ts";
import { type Found, obstacle } from "../group/findings.ts";
import type { Snapshot } from "../group/observed.ts";
import { isPaused } from "../group/permissions.ts";

const QUESTION = "secret";
const RETRY_MS = 5 * MINUTE;

/** The group's links and preserved addresses, if the secret does not hold them yet. */
function outdatedSecret(record: ReadonlyRecord, { manager, autoscaler, vms }: Snapshot): Probe | undefined {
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
  return digest(probe) === record.calls.secret?.digest ? undefined : probe;
}

export function secretProbes(record: ReadonlyRecord, snapshot: Snapshot, now: number): [string, Probe[]][] {
  const probe = (record.calls.secret?.retryAt ?? now) <= now ? outdatedSecret(record, snapshot) : undefined;
  return probe ? [[QUESTION, [probe]]] : [];
}

export function recordSecretWrite(draft: Draft): void {
  const { record, answers, now } = draft;
  const answer = answers[QUESTION]?.[0];
  const probe = answer && outdatedSecret(record, draft);
  if (!probe) return;
  if (answer.kind === "written") record.calls.secret = { digest: digest(probe) };
  if (answer.kind === "noData") record.calls.secret = { error: answer.message, retryAt: now + RETRY_MS };
}

export function secretFailure(facts: Facts): Found {
  const { record, now } = facts;
  const { error, retryAt = now } = record.calls.secret ?? {};
  if (!error || !outdatedSecret(record, facts)) return {};
  const failure = obstacle("failure", "SecretNotWritten", `could not write the connection secret: ${error}`);
  return { ...failure, lookAgainAt: [retryAt] };
}
