import type { Duration } from "../../time/duration.ts";
import type { GroupKey } from "../group-id.ts";
import type { Labels } from "../selector.ts";
import type { Share } from "../types.ts";

export interface PipelineManifest {
  apiVersion: "drover/v1";
  kind: "Pipeline";
  metadata: { name: string; project: string; labels?: Labels };
  spec: PipelineSpec;
}

export interface PipelineSpec {
  stages: StageSpec[];
  /** Patterns that bound the groups which stages may reach. */
  members?: string[];
  onFailure?: "rollback" | "stop";
}

/** Has exactly one of `selector` and `groups`. */
export interface StageSpec {
  name: string;
  selector?: string;
  groups?: GroupKey[];
  approve?: boolean;
  wake?: boolean;
  maxParallel?: Share;
  soak?: Duration;
}
