import type { GroupKey } from "../manifest/group-id.ts";
import type { HttpCall } from "../manifest/types.ts";
import type { NetworkInterface } from "./compute.ts";

export interface WebhookBody {
  /** The same for every repeat of one question. */
  id: string;
  group: GroupKey;
  template: string;
  instances: string[];
  phase: "check" | "leader" | "stepDown" | "before" | "after";
}

/** Over `range`, or else for the instant `at`. Times are epoch milliseconds. */
export interface PromqlProbe {
  kind: "promql";
  project: string;
  /** The server to ask in place of the project's Cloud Monitoring. */
  prometheus?: string;
  query: string;
  at?: number;
  range?: { from: number; to: number; stepMs: number };
}

/** A request to something other than the group. Each is safe to repeat. */
export type Probe =
  | PromqlProbe
  /** Both are `projects/...` paths. */
  | { kind: "backendHealth"; backendService: string; instanceGroup: string }
  | { kind: "webhook"; url: string; body: WebhookBody }
  /** `body` says what it is about, and travels as headers. The engine adds `interfaces`, as Compute shows them. */
  | { kind: "http"; vm: string; call: HttpCall; body: WebhookBody; interfaces?: NetworkInterface[] }
  /** Makes `payload` the latest version of `projects/P/secrets/NAME`, creating the secret if need be. */
  | { kind: "secret"; secret: string; payload: string };

export interface Series {
  labels: Record<string, string>;
  /** May hold NaN and infinities. */
  samples: { at: number; value: number }[];
}

export type Answer =
  | { kind: "series"; series: Series[] }
  /** By VM name: `HEALTHY` only if every port is. */
  | { kind: "backendHealth"; states: Record<string, string> }
  /** A webhook's. */
  | { kind: "http"; status: number }
  /** A VM's own. `lacksText` is for a 200 without the call's `contains`. */
  | { kind: "vmReply"; status: number; lacksText?: boolean }
  | { kind: "written" }
  /** An error, a timeout or an oversized reply. `nothingListens` is for a VM that refused the connection. */
  | { kind: "noData"; message: string; nothingListens?: true };

export interface Measurement {
  at: number;
  verdict: "pass" | "fail" | "noData";
  message: string;
  /** For the new VMs, and for the old ones in a comparison. Always finite. */
  value?: number;
  baseline?: number;
}

/** What a check is asked about. */
export interface CheckSubject {
  group: GroupKey;
  revision: number;
  /** A bare name. */
  template: string;
  /** Ready VMs on the new template, never empty. `readySince` is when each was first seen ready. */
  canaries: { name: string; readySince: number }[];
  /** Ready VMs still on the old template. */
  baseline: string[];
  /** Compute's numeric ids, by VM name. */
  ids: ReadonlyMap<string, string | undefined>;
  now: number;
}
