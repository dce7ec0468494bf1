import type { GroupView } from "../../shared/model/view.ts";
import type { LiveView } from "../terminal/live.ts";
import { renderFleet } from "./fleet.ts";
import { GROUP } from "./group.ts";

/** More than this would not fit a screen in full. */
const MAX_IN_FULL = 2;

/** What `--wait` shows. */
export const PROGRESS: LiveView<GroupView[]> = {
  frame: (views, style) =>
    views.length > MAX_IN_FULL ? renderFleet(views, style) : views.map((view) => GROUP.frame(view, style)).join("\n\n"),
  lines: (views) => views.flatMap(GROUP.lines),
};
