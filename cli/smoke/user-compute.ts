import { randomUUID } from "node:crypto";
import { encodePath, messageOf, refusalOf, succeeded } from "../../shared/google/http/api-call.ts";
import type { ApiRequest, Transport } from "../../shared/google/http/transport.ts";
import { nameOf, relativePath } from "../../shared/manifest/links.ts";
import { type Body, ComputeError, type Operation } from "../../shared/model/compute.ts";
import { MINUTE, SECOND } from "../../shared/time/duration.ts";
import { diagnoseOwnCall } from "./diagnosis.ts";
import { Failure } from "./failure.ts";
import type { Waiter } from "./waiter.ts";

/** A rate quota refills on the minute. */
const RETRY_FOR_MS = 2 * MINUTE;
const RETRY_PAUSE_MS = 5 * SECOND;
/** Deleting a group waits for its VMs to shut down. */
const OPERATION_LIMIT_MS = 10 * MINUTE;

type Request = Pick<ApiRequest, "method" | "path" | "query" | "body">;
type OwnOperation = Operation & { selfLink: string; httpErrorStatusCode?: number };

/** Compute Engine with the user's own credentials. Paths begin at `projects/`, and whatever fails is a `Failure`. */
export class UserCompute {
  /** What `create` has made, or may have. */
  readonly created = new Set<string>();
  private readonly transport: Transport;
  private readonly waiter: Waiter;
  private readonly project: string;

  constructor(transport: Transport, waiter: Waiter, project: string) {
    this.transport = transport;
    this.waiter = waiter;
    this.project = project;
  }

  /** Undefined if there is none. */
  async find<Resource>(path: string): Promise<Resource | undefined> {
    const answer = await this.call<Resource>({ method: "GET", path });
    return isNotFound(answer) ? undefined : this.accepted(answer, `read ${path}`);
  }

  async get<Resource>(path: string, query?: Request["query"]): Promise<Resource> {
    return this.accepted(await this.call<Resource>({ method: "GET", path, query }), `read ${path}`);
  }

  async list<Item>(path: string, pageToken?: string): Promise<Item[]> {
    const page = await this.get<{ items?: Item[]; nextPageToken?: string }>(path, pageToken ? { pageToken } : {});
    return [...(page.items ?? []), ...(page.nextPageToken ? await this.list<Item>(path, page.nextPageToken) : [])];
  }

  async create(path: string, fields: Body): Promise<void> {
    const collection = path.slice(0, path.lastIndexOf("/"));
    this.created.add(path);
    const answer = await this.change({ method: "POST", path: collection, body: { ...fields, name: nameOf(path) } });
    // Above all, a name that was taken is not ours to delete.
    if (answer instanceof ComputeError && !isTransient(answer)) this.created.delete(path);
    await this.finish(answer, `create ${path}`);
  }

  async patch(path: string, body: Body): Promise<void> {
    await this.finish(await this.change({ method: "PATCH", path, body }), `edit ${path}`);
  }

  async delete(path: string): Promise<void> {
    const answer = await this.change({ method: "DELETE", path });
    if (!isNotFound(answer)) await this.finish(answer, `delete ${path}`);
  }

  private change(request: Request): Promise<OwnOperation | ComputeError> {
    return this.call({ ...request, query: { requestId: randomUUID() } });
  }

  private async finish(answer: OwnOperation | ComputeError, doing: string): Promise<void> {
    const path = relativePath(this.accepted(answer, doing).selfLink);
    const { error, httpErrorStatusCode = 500 } = await this.waiter.until(OPERATION_LIMIT_MS, async () => {
      const operation = await this.get<OwnOperation>(path);
      if (operation.status === "DONE") return operation;
      return new Failure("Timeout", `Compute has yet to ${doing}.`, "Try again later.");
    });
    if (!error) return;
    const { code = "OperationFailed", message = "the operation failed" } = error.errors?.[0] ?? {};
    throw diagnoseOwnCall(doing, new ComputeError(httpErrorStatusCode, code, message), this.project);
  }

  private accepted<Answer>(answer: Answer | ComputeError, doing: string): Answer {
    if (answer instanceof ComputeError) throw diagnoseOwnCall(doing, answer, this.project);
    return answer;
  }

  private async call<Answer>(request: Request): Promise<Answer | ComputeError> {
    const giveUpAt = (await this.waiter.now()) + RETRY_FOR_MS;
    for (;;) {
      this.waiter.throwIfStopped();
      const isLastTry = (await this.waiter.now()) >= giveUpAt;
      const answer = await this.callOnce<Answer>(request);
      if (isLastTry || !(answer instanceof ComputeError && isTransient(answer))) return answer;
      await this.waiter.sleep(RETRY_PAUSE_MS);
    }
  }

  private async callOnce<Answer>(request: Request): Promise<Answer | ComputeError> {
    const path = `/compute/v1/${encodePath(...request.path.split("/"))}`;
    try {
      const response = await this.transport({ ...request, service: "compute", path });
      if (succeeded(response)) return response.body as Answer;
      const { reason, message } = refusalOf(response);
      return new ComputeError(response.status, reason, message);
    } catch (error) {
      return new ComputeError(0, "noAnswer", messageOf(error));
    }
  }
}

function isNotFound(answer: unknown): boolean {
  return answer instanceof ComputeError && answer.status === 404;
}

function isTransient({ status, reason }: ComputeError): boolean {
  return [0, 408, 429].includes(status) || status >= 500 || ["rateLimitExceeded", "resourceNotReady"].includes(reason);
}
