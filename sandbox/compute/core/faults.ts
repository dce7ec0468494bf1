import * as z from "zod";

function isPattern(text: string): boolean {
  try {
    new RegExp(text);
    return true;
  } catch {
    return false;
  }
}

const group = z.string().regex(/^[^/]+\/[^/]+\/[^/]+$/, "Write the group as project/location/name");
const count = z.int().positive().default(1);

/** Picks the next `count` calls with this HTTP method whose path contains a match of this regular expression. */
const calls = {
  method: z.string().toUpperCase().optional(),
  path: z.string().max(500).refine(isPattern, "Write the path as a regular expression").optional(),
  count,
};

export const faultSchema = z.discriminatedUnion("type", [
  // With `when: "after"` the call takes effect and only its reply is lost.
  z.strictObject({
    type: z.literal("api-error"),
    ...calls,
    status: z.int().min(400).max(599).default(503),
    reason: z.string().optional(),
    message: z.string().optional(),
    when: z.enum(["before", "after"]).default("before"),
  }),
  // The operation ends DONE with this error and changes nothing.
  z.strictObject({
    type: z.literal("operation-error"),
    ...calls,
    code: z.string().default("INTERNAL_ERROR"),
    status: z.int().min(400).max(599).default(503),
    message: z.string().default("Internal error. Please try again or contact Google Support."),
  }),
  // The operation is returned once and can never be read again.
  z.strictObject({ type: z.literal("operation-vanishes"), ...calls, takesEffect: z.boolean().default(true) }),
  // The operation succeeds and changes nothing.
  z.strictObject({ type: z.literal("no-effect"), ...calls }),
  // After each of the next `count` changes, the first read of the group and of its VM list shows the old state.
  z.strictObject({ type: z.literal("stale-read"), group: group.optional(), count }),
  // Counted for each project and region, and refilled when the minute changes.
  z.strictObject({
    type: z.literal("rate-quota"),
    perMinute: z.int().nonnegative(),
    project: z.string().optional(),
    region: z.string().optional(),
  }),
  // Operations in flight, for each type, project and region.
  z.strictObject({ type: z.literal("operation-quota"), limit: z.int().nonnegative() }),
  // Instances in each project and region.
  z.strictObject({
    type: z.literal("vm-quota"),
    limit: z.int().nonnegative(),
    project: z.string().optional(),
    region: z.string().optional(),
  }),
  // Instance templates in each project: global ones, and those of each region.
  z.strictObject({ type: z.literal("template-quota"), limit: z.int().nonnegative(), project: z.string().optional() }),
  // No VM can be created or started in the zone, or in any zone if none is given.
  z.strictObject({ type: z.literal("stock-out"), zone: z.string().optional() }),
  // By default autohealing recreates the VM if the group has a health check. Otherwise it restarts.
  z.strictObject({
    type: z.literal("crash-vm"),
    group,
    vm: z.string(),
    heal: z.enum(["autohealing", "restart"]).optional(),
  }),
  // Outlasts restarts and repairs, until the VM moves to another template.
  z.strictObject({ type: z.literal("vm-health"), group, vm: z.string(), healthy: z.boolean() }),
  // An instance made from now on runs for `seconds` as UNKNOWN, and then reads UNHEALTHY for `verifySeconds`.
  z.strictObject({
    type: z.literal("health-delay"),
    seconds: z.int().min(0).max(600),
    verifySeconds: z.int().min(0).max(600).default(20),
  }),
  // Every VM of the group reads UNKNOWN for this long, and goes on serving.
  z.strictObject({ type: z.literal("health-signal-loss"), group, seconds: z.int().positive() }),
  z.strictObject({ type: z.literal("silence-metrics"), vm: z.string() }),
  // Answers that mean the same but read differently.
  z.strictObject({
    type: z.literal("odd-answers"),
    betaLinks: z.boolean().optional(),
    projectNumbers: z.boolean().optional(),
    reorderZones: z.boolean().optional(),
    unknownEnums: z.boolean().optional(),
  }),
  z.strictObject({ type: z.literal("clear") }),
]);

/** A fault as it is written. */
export type Fault = z.input<typeof faultSchema>;
export type ActiveFault = z.output<typeof faultSchema>;
export type FaultOf<Type extends ActiveFault["type"]> = Extract<ActiveFault, { type: Type }>;

type CallFaultType = "api-error" | "operation-error" | "operation-vanishes" | "no-effect";

/** The faults in force. */
export class FaultSet {
  private faults: ActiveFault[] = [];

  add(fault: ActiveFault): void {
    this.faults.push(fault);
  }

  clear(): void {
    this.faults = [];
  }

  all<Type extends ActiveFault["type"]>(type: Type): FaultOf<Type>[] {
    return this.faults.filter((fault): fault is FaultOf<Type> => fault.type === type);
  }

  /** Uses up one occurrence of the first fault of this type that picks the call. */
  takeFor<Type extends CallFaultType>(type: Type, call: { method: string; path: string }): FaultOf<Type> | undefined {
    const picksCall = ({ method, path }: FaultOf<CallFaultType>): boolean =>
      (method ?? call.method) === call.method && new RegExp(path ?? "").test(call.path);
    const fault = this.all(type).find(picksCall);
    if (fault) this.useUp(fault);
    return fault;
  }

  takeStaleRead(groupKey: string): boolean {
    const fault = this.all("stale-read").find((candidate) => (candidate.group ?? groupKey) === groupKey);
    if (fault) this.useUp(fault);
    return fault !== undefined;
  }

  isStockedOut(zone: string): boolean {
    return this.all("stock-out").some((fault) => (fault.zone ?? zone) === zone);
  }

  /** The newest quota of this type that covers the project and region. */
  quota<Type extends "rate-quota" | "vm-quota">(
    type: Type,
    project: string,
    region: string,
  ): FaultOf<Type> | undefined {
    const covers = (fault: FaultOf<"rate-quota" | "vm-quota">): boolean =>
      (fault.project ?? project) === project && (fault.region ?? region) === region;
    return this.all(type).findLast(covers);
  }

  private useUp(fault: FaultOf<CallFaultType | "stale-read">): void {
    fault.count -= 1;
    if (fault.count === 0) this.faults = this.faults.filter((other) => other !== fault);
  }
}
