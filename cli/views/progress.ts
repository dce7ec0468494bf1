import type { PipelineView } from "../../shared/model/pipeline-view.ts";
import type { GroupView } from "../../shared/model/view.ts";
import type { LiveView } from "../terminal/live.ts";
import { renderFleet } from "./fleet.ts";
import { GROUP } from "./group.ts";
import { PIPELINE } from "./release.ts";

/** More than this would not fit a screen in full. */
const MAX_IN_FULL = 2;

export type View = GroupView | PipelineView;

/** What `--wait` shows. */
export const PROGRESS: LiveView<View[]> = {
  frame(views, style) {
    const groups = views.filter((view) => view.kind === "Group");
    const ofGroups =
      groups.length > MAX_IN_FULL ? [renderFleet(groups, style)] : groups.map((view) => GROUP.frame(view, style));
    const ofPipelines = views.flatMap((view) => (view.kind === "Pipeline" ? PIPELINE.frame(view, style) : []));
    return [...ofGroups, ...ofPipelines].join("\n\n");
  },
  lines: (views) => views.flatMap((view) => (view.kind === "Group" ? GROUP.lines(view) : PIPELINE.lines(view))),
};
