import { PreviewRefusal, previewSchedules, type SchedulePreview } from "../../shared/decide/schedules/preview.ts";
import type { Manifest } from "../../shared/manifest/types.ts";
import { DAY, MINUTE } from "../../shared/time/duration.ts";
import type { Context } from "../context/context.ts";
import { EXIT, type ExitCode, InputError } from "../errors/errors.ts";
import type { FileOptions } from "../input/files.ts";
import { loadManifests } from "../input/manifests.ts";
import { renderPreviews, totalOf } from "../views/previews.ts";

interface PreviewOptions extends FileOptions {
  from?: number;
  to?: number;
}

export async function preview(context: Context, options: PreviewOptions): Promise<ExitCode> {
  const { manifests } = await loadManifests(context, options);
  if (manifests.length === 0) throw new InputError("the input has only pipelines, and those have no schedules");
  const { from = Math.floor(Date.now() / MINUTE) * MINUTE, to = from + 7 * DAY } = options;
  const previews = manifests.map((manifest) => previewOf(manifest, from, to));
  const windows = previews.flatMap(({ group, windows }) => windows.map((window) => ({ group, ...window })));
  const groups = previews.map(({ windows: _listedOnce, ...rest }) => rest);
  const columns = context.io.stdout.columns || 100;
  const total = totalOf(groups);
  context.output.result({ windows, groups, total }, (_shown, style) => renderPreviews(previews, total, style, columns));
  return EXIT.ok;
}

function previewOf(manifest: Manifest, from: number, to: number): SchedulePreview {
  try {
    return previewSchedules(manifest, from, to);
  } catch (error) {
    throw error instanceof PreviewRefusal ? new InputError(error.message) : error;
  }
}
