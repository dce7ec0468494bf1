import type { GroupKey } from "../../shared/manifest/group-id.ts";
import type { Cause } from "../../shared/model/cause.ts";
import type { PipelinePlan } from "../../shared/model/pipeline-view.ts";
import type { Change, Forecast } from "../../shared/model/plan.ts";
import type { LayersView } from "../../shared/model/releases.ts";
import type { FieldChange } from "../../shared/model/status.ts";

type OfGroup = { group: GroupKey };
type About = OfGroup | { pipeline: string };

export interface PlanReport {
  /** In Compute. */
  changes: (Change & OfGroup)[];
  /** In what only Drover holds. */
  settings: (FieldChange & About)[];
  forecasts: (Forecast & OfGroup)[];
  refusals: (Cause & OfGroup)[];
  warnings: ({ message: string } & About)[];
  /** Of the groups whose templates Drover makes. */
  templates?: (LayersView & OfGroup)[];
  pipelines?: Omit<PipelinePlan, "settings" | "warnings">[];
  /** With a selector: what Drover manages and the selector matches, but the input lacks. */
  unlisted?: OfGroup[];
}

/** A group's key, or `pipeline/PROJECT/NAME`. */
export function subjectOf(row: About): string {
  return "group" in row ? row.group : `pipeline/${row.pipeline}`;
}

/** A plan that only lacks `--allow-destroy` is a good plan: reading it is how one decides to add the flag. */
export function isHardRefusal({ reason }: Cause): boolean {
  return reason !== "NeedsAllowDestroy";
}

export function changesIn({ changes, settings }: PlanReport): About[] {
  return [...changes, ...settings];
}

/** Each subject's own share of the report. */
export function bySubject(subjects: string[], report: PlanReport): [string, PlanReport][] {
  return subjects.map((subject) => {
    const own = <Row extends About>(rows: Row[] = []): Row[] => rows.filter((row) => subjectOf(row) === subject);
    const { changes, settings, forecasts, refusals, warnings, templates, pipelines } = report;
    const share = {
      changes: own(changes),
      settings: own(settings),
      forecasts: own(forecasts),
      refusals: own(refusals),
      warnings: own(warnings),
      templates: own(templates),
      pipelines: own(pipelines),
    };
    return [subject, share];
  });
}
