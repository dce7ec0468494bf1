import { randomUUID } from "node:crypto";
import type { Stored } from "../../shared/engine/ports.ts";
import { computeAdapter } from "../../shared/google/compute/compute.ts";
import { httpTransport } from "../../shared/google/http/transport.ts";
import { encodeMessage, signedBy } from "../../shared/google/messaging/message-codec.ts";
import type { GroupKey } from "../../shared/manifest/group-id.ts";
import { CALL_DEADLINE_MS } from "../../shared/model/compute.ts";
import type { PipelineRecord, PipelineSummary } from "../../shared/model/pipeline-record.ts";
import type { Listing } from "../../shared/model/row.ts";
import type { Summary } from "../../shared/model/summary.ts";
import { type StoredJson, upgrade } from "../../shared/model/upgrade.ts";
import { CliError, InputError } from "../errors/errors.ts";
import type { Backend } from "./backend.ts";

const FIX =
  "Start one with `drover sandbox` and export the line it prints, or unset DROVER_ENDPOINT to use Google Cloud.";

export async function sandboxBackend(endpoint: string, actor?: string): Promise<Backend> {
  const origin = originOf(endpoint);

  async function ask<Reply>(path: string, body?: unknown): Promise<Reply> {
    const response = await fetch(origin + path, {
      ...(body !== undefined && { method: "POST", body: JSON.stringify(body) }),
      headers: { "content-type": "application/json" },
      redirect: "manual",
      signal: AbortSignal.timeout(CALL_DEADLINE_MS),
    }).catch((cause) => {
      throw new CliError("Unreachable", `no sandbox answers at ${origin}. ${FIX}`, { cause });
    });
    const reply = await response.json().catch(() => undefined);
    if (response.ok && reply) return reply;
    const said = reply?.error?.message;
    const cause = { status: response.status };
    if (typeof said === "string") throw new CliError("Error", `the sandbox at ${origin} answered: ${said}`, { cause });
    throw new CliError("Unreachable", `${origin} is not a Drover sandbox (HTTP ${response.status}). ${FIX}`);
  }

  async function read<Result>(method: string, ...args: unknown[]): Promise<Result> {
    const { result } = await ask<{ result: Result | null }>(`/sandbox/store/${method}`, { args });
    return (result ?? undefined) as Result;
  }

  /** The sandbox may be an older release's, which gives the record in its own format. */
  async function load(group: GroupKey): Promise<Stored | undefined> {
    const stored = await read<Stored<StoredJson> | undefined>("load", group);
    return stored && { ...stored, record: upgrade(stored.record) };
  }

  /** An older release's sandbox lacks the later routes. */
  function unlessTooOld(error: { cause?: { status?: number } }): undefined {
    if (error.cause?.status !== 404) throw error;
  }

  async function listWithoutRows(): Promise<Listing> {
    const summaries = await read<Summary[]>("summaries");
    return { groups: summaries.map(({ group, deleted }) => ({ group, deleted, version: randomUUID() })), cursor: "" };
  }

  async function now(): Promise<number> {
    return Date.parse((await ask<{ now: string }>("/sandbox/clock")).now);
  }

  if (Number.isNaN(await now())) throw new CliError("Unreachable", `${origin} is not a Drover sandbox. ${FIX}`);
  const transport = httpTransport(origin);
  return {
    store: {
      load,
      getReceipt: (topic, id) => read("getReceipt", topic, id),
      summaries: (project) => (project === undefined ? read("summaries") : read("summaries", project)),
      readJournal: (query) => read("readJournal", query),
      listGroups: async (cursor) =>
        (await read<Listing>("listGroups", cursor).catch(unlessTooOld)) ?? listWithoutRows(),
      getHeartbeat: () => read("getHeartbeat"),
      pipelines: {
        load: (pipeline) => read<Stored<PipelineRecord>>("loadPipeline", pipeline).catch(unlessTooOld),
        summaries: async () => (await read<PipelineSummary[]>("pipelines").catch(unlessTooOld)) ?? [],
      },
    },
    compute: computeAdapter(transport),
    transport,
    async publish(topic, command) {
      const { data, attributes } = signedBy(encodeMessage(command), actor);
      const messages = [{ data: data.toString("base64"), attributes }];
      await ask(`/v1/projects/sandbox/topics/${topic}:publish`, { messages });
    },
    now,
    close: async () => {},
  };
}

/** An empty value is refused too: a script whose sandbox failed to start must not fall through to production. */
function originOf(endpoint: string): string {
  const url = URL.canParse(endpoint) ? new URL(endpoint) : undefined;
  if (url?.protocol === "http:" || url?.protocol === "https:") return url.origin;
  throw new InputError(`DROVER_ENDPOINT is "${endpoint}", which is not a URL like http://127.0.0.1:8470. ${FIX}`);
}
