import { type AuditSubject, auditActivity } from "../core/audit.ts";
import { ApiError, invalid, notReady, refusalOf } from "../core/errors.ts";
import { pathOf, type Ref } from "../core/links.ts";
import type { Operation } from "../core/operations.ts";
import type { Json } from "../core/types.ts";
import type { Call } from "./call.ts";

export interface Progress {
  warn(code: string, message: string): void;
  /** Keeps the operation running until the returned function is called. */
  hold(): () => void;
}

export interface Prepared {
  targetId: string;
  apply(progress: Progress): void;
}

export interface Mutation {
  target: Ref;
  verb: string;
  /** Checks the request against the present state. It runs on arrival, and again if the change is applied later. */
  prepare(): Prepared;
}

const UUID = /^(?!0{8}(-0{4}){3}-0{12})[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;
const verbsWithoutRequestId = ["applyUpdatesToInstances", "deletePerInstanceConfigs"];
const qualifiedCollections = ["autoscalers", "instanceGroups", "instanceTemplates"];

function operationTypeOf({ target: { collection }, verb }: Mutation): string {
  const isQualified =
    qualifiedCollections.includes(collection) || (collection === "instanceGroupManagers" && verb !== "patch");
  return isQualified ? `compute.${collection}.${verb}` : verb;
}

function checkCapacity({ world }: Call, mutation: Mutation): void {
  const { target } = mutation;
  if (world.busyUntil.has(pathOf(target)) && !world.switches.overlappingOperationsQueue) throw notReady(pathOf(target));
  const limit = world.faults.all("operation-quota").at(-1)?.limit ?? Number.POSITIVE_INFINITY;
  if (world.operations.runningLike(target, operationTypeOf(mutation)) < limit) return;
  const error = new ApiError(403, "Rate Limit Exceeded", "rateLimitExceeded");
  error.details = [
    { "@type": "type.googleapis.com/google.rpc.ErrorInfo", reason: "CONCURRENT_OPERATIONS_QUOTA_EXCEEDED" },
  ];
  throw error;
}

/** Accepts or refuses a change, and returns its operation. */
export function mutate(call: Call, mutation: Mutation): Json {
  const { world, version, principal } = call;
  const { target, verb } = mutation;
  const requestId = verbsWithoutRequestId.includes(verb) ? undefined : call.query.requestId;
  if (requestId && !UUID.test(requestId)) throw invalid("requestId", `'${requestId}'. Must be a UUID other than zero.`);
  const earlier = requestId ? world.operations.forRequest(target.project, requestId) : undefined;
  if (earlier && (!earlier.failed || world.switches.requestIdReplaysFailure)) return earlier.body;

  const subject: AuditSubject = { target, targetId: "", verb, version, principal };
  const request = { ...call.body, requestId };
  let prepared: Prepared;
  try {
    prepared = mutation.prepare();
    checkCapacity(call, mutation);
  } catch (error) {
    if (error instanceof ApiError) auditActivity(world, subject, { request, error });
    throw error;
  }

  subject.targetId = prepared.targetId;
  const operation = world.operations.begin(target, {
    operationType: operationTypeOf(mutation),
    targetId: prepared.targetId,
    clientOperationId: requestId,
    user: principal,
  });
  run(call, mutation, prepared, operation, (error) => {
    world.operations.end(operation, error);
    auditActivity(world, subject, { operation: { id: operation.ref.name, last: true }, error });
  });
  auditActivity(world, subject, {
    operation: { id: operation.ref.name, first: true },
    request,
    response: operation.body,
  });
  return operation.body;
}

function run(
  call: Call,
  mutation: Mutation,
  prepared: Prepared,
  operation: Operation,
  end: (error?: ApiError) => void,
): void {
  const { clock, faults, busyUntil, operations, operationSeconds, switches } = call.world;
  const failure = faults.takeFor("operation-error", call);
  const vanishing = faults.takeFor("operation-vanishes", call);
  const takesEffect = !failure && !faults.takeFor("no-effect", call) && vanishing?.takesEffect !== false;
  if (vanishing) operations.forget(operation);

  const path = pathOf(mutation.target);
  const startsAt = switches.operationsTakeTurns ? busyUntil.get(path) : undefined;
  const endsAt = (startsAt ?? clock.now) + operationSeconds * 1000;
  busyUntil.set(path, endsAt);
  if (startsAt !== undefined) {
    operation.body.status = "PENDING";
    clock.at(startsAt, () => Object.assign(operation.body, { status: "RUNNING" }));
  }

  let error = failure && new ApiError(failure.status, failure.message, failure.code);
  let waitingFor = 1;
  const stopWaiting = (): void => {
    if (--waitingFor === 0) end(error);
  };
  const warnings: Json[] = [];
  const progress: Progress = {
    warn(code, message) {
      warnings.push({ code, message });
      operation.body.warnings = warnings;
    },
    hold() {
      waitingFor += 1;
      return stopWaiting;
    },
  };

  // A new resource can be read at once, whatever else is true.
  const appliesNow = mutation.verb === "insert" || (switches.changesShowBeforeDone && startsAt === undefined);
  if (takesEffect && appliesNow) prepared.apply(progress);
  clock.at(endsAt, () => {
    if (busyUntil.get(path) === endsAt) busyUntil.delete(path);
    if (takesEffect && !appliesNow) error = refusalOf(() => mutation.prepare().apply(progress));
    stopWaiting();
  });
}
