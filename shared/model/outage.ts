import type { AttentionLevel } from "./attention.ts";
import type { Cause } from "./cause.ts";

/** The VMs that should be serving and are not, or only just are again. */
export interface Outage {
  vms: Record<string, DownVm>;
  /** Set while some have been down for too long. */
  alarm?: Alarm;
  /** The highest level that has been announced. It lasts until those VMs have stayed up. */
  announced?: AttentionLevel;
}

export interface DownVm {
  /** When it was first seen down, moved on by any time for which it has been back since. */
  since: number;
  /** It was ready, and went down through no change of Drover's. */
  fell?: boolean;
  /** It has been down for longer than a boot or a repair takes. */
  lasting?: boolean;
  /** Since when it has been ready again. */
  backAt?: number;
  /** It came back and went down again, so it has to stay up before it counts as recovered. */
  relapsed?: boolean;
}

export interface Alarm extends Cause {
  level: AttentionLevel;
}
