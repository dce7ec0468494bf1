import { nameOf, relativePath, sameResource } from "../../manifest/links.ts";
import type { Manager } from "../../model/compute.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import type { LayersView } from "../../model/releases.ts";
import { rollbackOf } from "../../model/rollout-state.ts";
import { describeKey, withChange } from "../../model/template-changes.ts";
import { listOf } from "../../model/wording.ts";
import { baseInManifest, copyAt } from "../group/copies.ts";
import { versionsOf } from "../group/versions.ts";
import { underWay } from "./overtaking.ts";
import { manifestValues, releasedValues, standingTemplate } from "./recipe.ts";
import { differingKeys, releasedIn, viewOf } from "./values.ts";

/** Undefined unless the group has, or is taking, a template of Drover's. */
export function layersOf(record: ReadonlyRecord): LayersView | undefined {
  const template = standingTemplate(record);
  const copy = copyAt(record, template);
  if (!template || !copy) return undefined;
  const [manifest, released] = [viewOf(manifestValues(record)), viewOf(releasedIn(copy))];
  return { name: nameOf(template), from: nameOf(copy.origin), manifest, released };
}

/** What an apply takes back from releases. `next` is the record with the apply's release started. */
export function clearedValues(previous: ReadonlyRecord | undefined, next: ReadonlyRecord): string | undefined {
  const kept = releasedValues(next);
  const cleared = Object.keys(previous ? releasedValues(previous) : {}).filter((key) => !(key in kept));
  if (cleared.length === 0) return undefined;
  const { template } = next.intent.spec;
  const why = template
    ? `the manifest changes the same${underWay(next)?.controls.ignoreFreeze ? ", or is a hotfix and leaves it behind" : ""}`
    : "the manifest names another template";
  return `this clears what releases had set (${listOf(cleared.map(describeKey))}), since ${why}`;
}

/** The template that a group runs, if the apply that adopts it would roll out another. */
export function replacedOnAdoption(
  previous: ReadonlyRecord | undefined,
  next: ReadonlyRecord,
  manager: Manager | undefined,
): string | undefined {
  const [running] = versionsOf(manager).map(({ instanceTemplate }) => relativePath(instanceTemplate));
  const wanted = next.rollouts.current?.template;
  const isManaged = previous && !previous.intent.deletion && standingTemplate(previous);
  return isManaged || !wanted || sameResource(wanted, running) ? undefined : running;
}

/** Released values are how a group is meant to differ from `spec.template`. Any other difference is worth a warning. */
export function unreleasedManifest(record: ReadonlyRecord): string | undefined {
  const { spec, releases } = record.intent;
  const { current, stable } = record.rollouts;
  if (!spec.template || !current || releases?.request) return undefined;
  const rollback = rollbackOf(current);
  const target = (rollback && stable?.template) || current.template;
  const copy = copyAt(record, target);
  const differing = copy ? differingKeys(manifestValues(record), copy.values) : [];
  const follows =
    copy && sameResource(copy.from, baseInManifest(record)) && differing.every((key) => copy.released.includes(key));
  if (follows || sameResource(target, releases?.manifestTemplate)) return undefined;
  const why = rollback
    ? `${withChange(nameOf(current.template), copyAt(record, current.template)?.changes)} was rolled back (${rollback.reason})`
    : "a rollout command set that";
  const until =
    "the next release of values that is no hotfix, or change to spec.template, starts from the manifest again, so revert what is unwanted there";
  return `the group keeps to ${nameOf(target)}, which is not what spec.template describes: ${why}; ${until}`;
}
