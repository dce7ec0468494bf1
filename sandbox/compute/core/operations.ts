import type { Clock } from "./clock.ts";
import type { ApiError } from "./errors.ts";
import { linkTo, type Ref, regionOf, scopeField } from "./links.ts";
import type { Random } from "./random.ts";
import { ScopedMap } from "./scoped-map.ts";
import { timestamp } from "./timestamps.ts";
import type { Json } from "./types.ts";

export interface Operation {
  ref: Ref;
  body: Json;
  requestKey: string | undefined;
  flightKey: string;
  endedAt?: number;
  failed?: boolean;
}

interface OperationFields extends Json {
  operationType: string;
  clientOperationId?: string | undefined;
}

const httpMessages: Record<number, string> = {
  400: "BAD REQUEST",
  403: "FORBIDDEN",
  404: "NOT FOUND",
  409: "CONFLICT",
  412: "PRECONDITION FAILED",
  503: "SERVICE UNAVAILABLE",
};

const flightKeyOf = (target: Ref, type: string): string => `${target.project}/${regionOf(target)}/${type}`;

/** Operations and the request ids that go with them. They expire when next looked at, so no timer is needed. */
export class Operations {
  private readonly readable = new ScopedMap<Operation>();
  private readonly byRequest = new Map<string, Operation>();
  private readonly inFlight = new Map<string, number>();
  /** In the order they ended. */
  private readonly ended = new Set<Operation>();
  private readonly clock: Clock;
  private readonly random: Random;
  private readonly keptForMs: number;

  constructor(clock: Clock, random: Random, keptForMs: number) {
    this.clock = clock;
    this.random = random;
    this.keptForMs = keptForMs;
  }

  newName(prefix = "operation"): string {
    const time = Math.floor(this.clock.now);
    return [prefix, time, (time * 1000).toString(16), this.random.text(8), this.random.text(8)].join("-");
  }

  begin(target: Ref, fields: OperationFields, name = this.newName()): Operation {
    this.expire();
    const ref = { ...target, collection: "operations", name };
    const now = timestamp(this.clock.now);
    const body = {
      kind: "compute#operation",
      id: this.random.id(),
      name,
      ...scopeField(ref),
      targetLink: linkTo(target),
      status: "RUNNING",
      progress: 0,
      insertTime: now,
      startTime: now,
      selfLink: linkTo(ref),
      ...fields,
    };
    const requestKey = fields.clientOperationId && `${target.project}/${fields.clientOperationId}`;
    const operation = { ref, body, requestKey, flightKey: flightKeyOf(target, fields.operationType) };
    this.readable.set(ref, operation);
    if (requestKey) this.byRequest.set(requestKey, operation);
    this.countInFlight(operation, 1);
    return operation;
  }

  end(operation: Operation, error?: ApiError): void {
    operation.endedAt = this.clock.now;
    Object.assign(operation.body, { status: "DONE", progress: 100, endTime: timestamp(this.clock.now) });
    if (error) {
      operation.failed = true;
      operation.body.error = { errors: [{ code: error.code, message: error.message }] };
      operation.body.httpErrorStatusCode = error.status;
      operation.body.httpErrorMessage = httpMessages[error.status] ?? "INTERNAL SERVER ERROR";
    }
    this.countInFlight(operation, -1);
    this.ended.add(operation);
  }

  forget(operation: Operation): void {
    this.readable.delete(operation.ref);
    this.ended.delete(operation);
    const { requestKey } = operation;
    if (requestKey && this.byRequest.get(requestKey) === operation) this.byRequest.delete(requestKey);
  }

  kept(): ScopedMap<Operation> {
    this.expire();
    return this.readable;
  }

  forRequest(project: string, requestId: string): Operation | undefined {
    this.expire();
    return this.byRequest.get(`${project}/${requestId}`);
  }

  runningLike(target: Ref, operationType: string): number {
    return this.inFlight.get(flightKeyOf(target, operationType)) ?? 0;
  }

  private countInFlight({ flightKey }: Operation, change: number): void {
    this.inFlight.set(flightKey, (this.inFlight.get(flightKey) ?? 0) + change);
  }

  private expire(): void {
    for (const operation of this.ended) {
      if (this.clock.now < (operation.endedAt ?? 0) + this.keptForMs) return;
      this.forget(operation);
    }
  }
}
