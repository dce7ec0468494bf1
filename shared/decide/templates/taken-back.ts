import { sameJson } from "../../model/digest.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import type { ReleaseRequest, TemplateCopy } from "../../model/releases.ts";
import { rollbackOf, wasTakenBack } from "../../model/rollout-state.ts";
import type { FieldChange } from "../../model/status.ts";
import { withChange } from "../../model/template-changes.ts";
import { copyAt } from "../group/copies.ts";
import { underWay } from "./overtaking.ts";

type Change = DeepReadonly<FieldChange>;

/** A release starts from `spec.template`, which may still have what a rollback took back. Says so, unless it was asked for. */
export function revivedByManifest(
  record: ReadonlyRecord,
  request: ReleaseRequest,
  copy: TemplateCopy | undefined,
): string | undefined {
  if (!record.intent.spec.template || request.manifestKeys) return undefined;
  const { current, revisions } = record.rollouts;
  const changesOf = (template: string | undefined): readonly Change[] => copyAt(record, template)?.changes ?? [];
  const takenBack = [
    ...revisions.filter(wasTakenBack).flatMap(({ changes = [] }) => changes),
    ...(rollbackOf(current) ? changesOf(current?.template) : []),
  ];
  const coming = changesOf(underWay(record)?.template);
  const revived = (copy?.changes ?? []).filter(
    (change) => !(change.path in request.values) && isAmong(takenBack, change) && !isAmong(coming, change),
  );
  if (revived.length === 0) return undefined;
  const what = withChange("a change that was rolled back", revived);
  return `spec.template still has ${what}, and this release would ship it; revert it there, or name it in the release`;
}

function isAmong(changes: readonly Change[], { path, to }: Change): boolean {
  return changes.some((one) => one.path === path && sameJson(one.to, to));
}
