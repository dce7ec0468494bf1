import type { Intent } from "../../model/intent.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { GroupRecord } from "../../model/record.ts";
import type { ReleaseRequest } from "../../model/releases.ts";
import { superseded, type Verdict } from "../../model/verdict.ts";

const LATE_VERDICTS_KEPT = 20;

/** When the template, or any value in it, was last set. */
export function templateSetAt({ templateAt, releases }: DeepReadonly<Intent>): number | undefined {
  const times = [templateAt, ...Object.values(releases?.keysAt ?? {})].filter((at) => at !== undefined);
  return times.length > 0 ? Math.max(...times) : undefined;
}

/** A command has named the whole template, which clears what was asked of its values. */
export function takeTemplate(record: GroupRecord, at: number): void {
  const { intent } = record;
  intent.templateAt = Math.max(at, templateSetAt(intent) ?? at);
  delete intent.releases?.keysAt;
  closeRequest(record, superseded("a newer template"));
}

/** Takes those of the keys that no newer command has set. `rank` is the publish time that the command counts as having. */
export function claimKeys(intent: Intent, keys: string[], rank: number, at: number): string[] {
  if (rank < (intent.templateAt ?? rank)) return [];
  const { keysAt = {} } = intent.releases ?? {};
  const won = keys.filter((key) => rank >= (keysAt[key] ?? rank));
  const live = Object.entries(keysAt).filter(([, setAt]) => setAt > (intent.templateAt ?? -1));
  const claimed = won.map((key) => [key, Math.max(at, keysAt[key] ?? at)]);
  intent.releases = { ...intent.releases, keysAt: Object.fromEntries([...live, ...claimed]) };
  return won;
}

/** The request that the command in hand now shares. It adds to one that is still unresolved, unless it `replaces` that. */
export function joinRequest(record: GroupRecord, at: number, replaces = false): ReleaseRequest {
  const { intent, generation } = record;
  const { refused, manifestKeys, hold: pause } = intent.releases?.request ?? {};
  if (refused || replaces) closeRequest(record, superseded("a newer release"));
  const { generations = [], values = {}, at: earlier = at, hold, ignoreFreeze } = intent.releases?.request ?? {};
  const request = {
    generations: [...generations, generation],
    at: Math.max(at, earlier),
    values,
    // A change to the manifest outlives the request that it came in, unless it was paused and is being left behind.
    manifestKeys: replaces && pause ? undefined : manifestKeys,
    ignoreFreeze,
    hold,
  };
  intent.releases = { ...intent.releases, request };
  return request;
}

/** Ends the request, if there is one, and keeps the verdict for those who wait. `answered` has it in its receipt. */
export function closeRequest({ intent }: GroupRecord, verdict: Verdict, answered?: number): void {
  const { request, lateVerdicts = [], ...rest } = intent.releases ?? {};
  if (!request) return;
  const late = request.generations.filter((one) => one !== answered).map((generation) => ({ generation, verdict }));
  const kept = [...lateVerdicts, ...late].slice(-LATE_VERDICTS_KEPT);
  intent.releases = { ...rest, lateVerdicts: kept.length > 0 ? kept : undefined };
}
