import { groupId, locationPath, managerPath } from "../../shared/manifest/group-id.ts";
import { nameOf } from "../../shared/manifest/links.ts";
import { topicOf } from "../../shared/model/commands.ts";
import type { Autoscaler, Manager } from "../../shared/model/compute.ts";
import { durationMs } from "../../shared/time/duration.ts";
import type { Run } from "./run.ts";
import { COLLEAGUES_TEMPLATE, type Draft, isBad, type SentCommand, type Subject } from "./subject.ts";

// What a group should come to, worked out from the commands that were accepted and from nothing else.

export async function sortByReceipt(
  run: Run,
  subject: Subject,
): Promise<Record<"accepted" | "unanswered", SentCommand[]>> {
  const unanswered: SentCommand[] = [];
  const accepted: SentCommand[] = [];
  for (const sent of subject.sent) {
    const receipt = await run.store.getReceipt(topicOf(sent.command.type), sent.command.id);
    if (!receipt) unanswered.push(sent);
    else if (receipt.accepted) accepted.push(sent);
  }
  return { accepted, unanswered };
}

/** The first way in which the simulator's group differs from what was asked for, if it does. */
export function shortfall(run: Run, subject: Subject, accepted: SentCommand[]): string | undefined {
  const starts = accepted.flatMap(({ command }, index) => (command.type === "group.delete" ? [index + 1] : []));
  const afresh = accepted.slice(starts.at(-1));
  const problem = shortfallSince(run, subject, afresh, accepted);
  if (!problem || !afresh.some(({ draft }) => draft)) return problem;
  // An apply that catches up with a delete calls it off, and then the commands from before still hold.
  const isExplained = [0, ...starts].some((start) => !shortfallSince(run, subject, accepted.slice(start), accepted));
  return isExplained ? undefined : problem;
}

function shortfallSince(run: Run, subject: Subject, accepted: SentCommand[], ever: SentCommand[]): string | undefined {
  const peek = <Body>(path: string): Body | undefined => {
    const { status, body } = run.simulator.peek({ method: "GET", path: `/compute/v1/${path}` });
    return status === 200 ? (body as Body) : undefined;
  };
  const id = groupId(subject.key);
  const manager = peek<Manager>(managerPath(id));
  const autoscaler = peek<Autoscaler>(`${locationPath(id)}/autoscalers/${id.name}`);
  const draft = accepted.findLast((sent) => sent.draft)?.draft;
  if (!draft) return manager || autoscaler ? "the group was deleted, but it or its autoscaler exists" : undefined;
  if (!manager) return "the group does not exist";

  const members = run.simulator.vmsOf(subject.key);
  const pool = members.filter((vm) => vm.status === "TERMINATED" && vm.currentAction === "NONE");
  if (pool.length !== subject.shape.pool) return `${pool.length} VMs are stopped, not ${subject.shape.pool}`;
  const vms = members.filter((vm) => !pool.includes(vm));
  const unwell = vms.find((vm) => !vm.healthy || vm.currentAction !== "NONE");
  if (unwell) return `${unwell.name} is ${unwell.status} and ${unwell.currentAction}, on ${unwell.template}`;
  if (manager.namedPorts?.[0]?.port !== draft.port) return `the named port is not ${draft.port}`;
  if (manager.autoHealingPolicies?.[0]?.initialDelaySec !== 180) return "the autohealing delay was not put back";

  const templates = new Set([
    // Repair restarts nothing, so a VM that took a colleague's template may keep it. The group may not.
    ...vms.map((vm) => vm.template).filter((template) => template !== COLLEAGUES_TEMPLATE),
    ...(manager.versions ?? []).map((version) => nameOf(version.instanceTemplate)),
  ]);
  const [template = ""] = templates;
  if (templates.size > 1 || isBad(template) || template === COLLEAGUES_TEMPLATE)
    return `the group has ${[...templates].join(" and ")}`;
  const wanted = wantedTemplates(run, accepted);
  if (wanted && !wanted.includes(template)) return `the group runs ${template}, not ${wanted.join(" or ")}`;
  const promised = promisedTemplate(subject);
  if (promised && promised !== template) return `the group runs ${template}, though it was going back to ${promised}`;
  const stale = vms.find(({ name }) => (subject.bootedAt.get(name) ?? 0) < restartAskedAt(subject));
  if (stale) return `${stale.name} was not restarted`;

  if (subject.shape.stateful) return instanceShortfall(run, subject, accepted, ever);
  const override = lastingOverride(run, accepted);
  if (subject.shape.autoscaled && override === undefined) {
    const policy = autoscaler?.autoscalingPolicy;
    if (policy?.mode !== "ON" || policy.minNumReplicas !== draft.size)
      return `the autoscaler is ${JSON.stringify(policy)}`;
  }
  const size = override ?? Math.max(draft.size, subject.load);
  return vms.length === size ? undefined : `the group has ${vms.length} VMs, not ${size}`;
}

/** Where an abort or an undo said that it was going, if nothing that could move the template was accepted after it. */
function promisedTemplate({ accepted }: Subject): string | undefined {
  const last = accepted.findLast(({ command }) => /apply|delete|start|retry|abort|undo/.test(command.type));
  return /^going back to (\S+)$/.exec(last?.answer ?? "")?.[1];
}

/** When the last restart was asked for, unless it was called off or a delete took it away. */
function restartAskedAt({ accepted }: Subject): number {
  const last = accepted.findLast(
    ({ command, answer }) => /restart|delete/.test(command.type) || answer === "the restart was called off",
  );
  return last?.command.type === "rollout.restart" ? last.at : 0;
}

function lastingOverride(run: Run, accepted: SentCommand[]): number | undefined {
  const last = accepted.findLast(({ command }) => command.type.startsWith("schedule."));
  if (last?.command.type !== "schedule.override") return undefined;
  return last.at + durationMs(last.command.for) > run.scheduler.now ? last.command.size : undefined;
}

/**
 * A part that both an apply and a direct command can set. An apply sets it only if it differs from the manifest
 * that Drover applied before, and which that was depends on the order in which they arrived. So an apply that only
 * repeats a value from before the direct command may or may not win.
 */
function contenders<Value>(
  accepted: SentCommand[],
  fromDraft: (draft: Draft) => Value,
  fromCommand: (sent: SentCommand) => Value | undefined,
): Value[] {
  const place = accepted.findLastIndex((sent) => fromCommand(sent) !== undefined);
  const valuesIn = (part: SentCommand[]): Value[] => part.flatMap(({ draft }) => (draft ? [fromDraft(draft)] : []));
  const later = valuesIn(accepted.slice(place + 1));
  const direct = accepted[place] && fromCommand(accepted[place]);
  if (direct === undefined) return later.slice(-1);
  const isChangedLater = new Set([...valuesIn(accepted.slice(0, place)).slice(-1), ...later]).size > 1;
  return isChangedLater ? later.slice(-1) : [direct, ...later.slice(-1)];
}

/** Undefined when the last release may have been turned back, and so any good template will do. */
function wantedTemplates(run: Run, accepted: SentCommand[]): string[] | undefined {
  const started = ({ command }: SentCommand): string | undefined =>
    command.type === "rollout.start" ? command.template : undefined;
  const wanted = contenders(accepted, (draft) => draft.template, started);
  const askedAt = accepted.findIndex((sent) => wanted.includes(started(sent) ?? sent.draft?.template ?? ""));
  const isWithdrawn = accepted.slice(askedAt).some(({ command }) => /abort|undo/.test(command.type));
  const hasFailed = [...run.checker.events.published.values()].some(
    ({ type, data }) => type === "drover.rollout.failed" && wanted.includes(nameOf(data.template ?? "")),
  );
  return isWithdrawn || hasFailed || wanted.some(isBad) ? undefined : wanted;
}

function instanceShortfall(
  run: Run,
  subject: Subject,
  accepted: SentCommand[],
  ever: SentCommand[],
): string | undefined {
  const ABSENT = "absent";
  const vms = new Map(run.simulator.vmsOf(subject.key).map((vm) => [vm.name, vm]));
  const names = new Set([...vms.keys(), ...ever.flatMap(({ draft }) => Object.keys(draft?.settings ?? {}))]);
  const isNamedIn = (sent: SentCommand[], name: string): boolean =>
    sent.some(({ draft }) => draft && name in draft.settings);
  for (const name of names) {
    // A group that outlives its delete is adopted as it is, with any VM that no later manifest names.
    if (isNamedIn(ever, name) && !isNamedIn(accepted, name)) continue;
    const wanted = contenders(
      accepted,
      (draft) => String(draft.settings[name] ?? ABSENT),
      ({ command }) => {
        if (command.type === "instance.put") return command.instances[name]?.preservedState?.metadata?.setting;
        return command.type === "instance.remove" && command.names.includes(name) ? ABSENT : undefined;
      },
    );
    const found = vms.has(name) ? vms.get(name)?.metadata.setting : ABSENT;
    if (!wanted.includes(found ?? "")) return `the setting of ${name} is ${found}, not ${wanted.join(" or ")}`;
  }
  return undefined;
}
