import { groupId } from "../../manifest/group-id.ts";
import type { Spec } from "../../manifest/types.ts";
import { isAllowedHost } from "../../model/allowed-hosts.ts";
import type { IntentCommand } from "../../model/commands.ts";
import type { GroupRecord } from "../../model/record.ts";
import { type Cause, isActive } from "../../model/rollout.ts";
import type { Snapshot } from "../observed.ts";
import { isPaused } from "../pass.ts";
import { review } from "../review.ts";
import { groupOf } from "./change-intent.ts";

export interface Reach {
  projects: string[] | "any";
  webhookHosts: string[];
}

export function managesProject({ projects }: Reach, project: string): boolean {
  return projects === "any" || projects.includes(project);
}

function webhooksIn({ rollout, disruption }: Spec): string[] {
  return [...(rollout?.checks ?? []), disruption?.before, disruption?.after].flatMap((one) => one?.webhook ?? []);
}

/** What this deployment was not set up to do. */
export function beyondReach(command: IntentCommand, reach: Reach): Cause | undefined {
  const { project } = groupId(groupOf(command));
  if (!managesProject(reach, project)) {
    const message = `Drover was not deployed for project ${project}; add it to managed_projects`;
    return { reason: "ProjectNotManaged", message };
  }
  const webhooks = command.type === "group.apply" ? webhooksIn(command.manifest.spec) : [];
  const barred = webhooks.find((url) => !isAllowedHost(url, reach.webhookHosts));
  if (!barred) return undefined;
  const message = `webhook host ${new URL(barred).hostname} is not allowed; add it to webhook_hosts where Drover is deployed`;
  return { reason: "WebhookHostNotAllowed", message };
}

/** Whether the live group has to be read to judge the command. An abort or a pause never waits for that. */
export function needsReview(previous: GroupRecord | undefined, command: IntentCommand): boolean {
  if (command.type === "group.resume") return !command.revert && previous !== undefined && isPaused(previous);
  if (command.type === "rollout.undo") {
    // During a rollout, an undo is an abort, unless it names another target.
    const retargets = command.toRevision !== undefined && command.toRevision !== previous?.stable?.revision;
    return retargets || !isActive(previous?.rollout);
  }
  return ["group.apply", "instance.put", "instance.remove", "rollout.start"].includes(command.type);
}

/** Why the live group rules the command out. Only an apply answers for what was already wrong before it. */
export function objection(
  command: IntentCommand,
  { previous, next }: { previous: GroupRecord | undefined; next: GroupRecord },
  snapshot: Snapshot,
  now: number,
): Cause | undefined {
  const { refusals, drift } = review(next, snapshot, now);
  if (command.type === "group.resume") {
    if (!drift || next.intent.spec.management?.drift === "report") return undefined;
    const fix = 'resume with --revert ("revert": true) to undo that, or apply a manifest that keeps it';
    return { reason: "OutsideChanges", message: `the group changed while it was paused: ${drift}; ${fix}` };
  }
  if (command.type === "rollout.undo") return refusals.find(({ reason }) => reason === "UnknownTemplate");
  const known =
    previous && refusals.length > 0 && command.type !== "group.apply" ? review(previous, snapshot, now).refusals : [];
  const [first, ...others] = refusals.filter(({ message }) => !known.some((old) => old.message === message));
  return (
    first && {
      reason: first.reason,
      message: [first, ...others]
        .slice(0, 10)
        .map(({ message }) => message)
        .join("\n"),
    }
  );
}
