import * as z from "zod";
import type { PromqlProbe, Series } from "../../model/probes.ts";
import { bodyOf, encodePath } from "../http/api-call.ts";
import type { Transport } from "../http/transport.ts";

const MAX_REPLY_BYTES = 8 * 1024 * 1024;

const sample = z
  .tuple([z.number(), z.string()])
  // Prometheus writes infinities as `+Inf` and `-Inf`.
  .transform(([seconds, value]) => ({
    at: Math.round(seconds * 1000),
    value: Number(value.replace(/Inf$/, "Infinity")),
  }));
const metric = z.record(z.string(), z.string()).default({});

const reply = z.object({
  status: z.literal("success"),
  data: z.discriminatedUnion("resultType", [
    z.object({ resultType: z.literal("scalar"), result: sample }),
    z.object({ resultType: z.literal("vector"), result: z.array(z.object({ metric, value: sample })) }),
    z.object({ resultType: z.literal("matrix"), result: z.array(z.object({ metric, values: z.array(sample) })) }),
  ]),
});

/** Asks Cloud Monitoring's Prometheus API. */
export function queryMonitoring(transport: Transport, probe: PromqlProbe): Promise<Series[]> {
  return query(transport, `/v1/projects/${encodePath(probe.project)}/location/global/prometheus/`, probe);
}

/** Gives a transport that sends no credentials, and takes its paths from `base` on. */
export type OpenPrometheus = (base: string) => Transport;

/** Asks a check's own server. The URL's path stays in the base: as a request's path, `//x` would name another host. */
export function queryServer(open: OpenPrometheus, url: string, probe: PromqlProbe): Promise<Series[]> {
  return query(open(url.endsWith("/") ? url : `${url}/`), "", probe);
}

async function query(transport: Transport, root: string, { query, at, range }: PromqlProbe): Promise<Series[]> {
  const span = range && { start: seconds(range.from), end: seconds(range.to), step: seconds(range.stepMs) };
  const response = await transport({
    service: "monitoring",
    method: "POST",
    path: `${root}api/v1/${range ? "query_range" : "query"}`,
    query: { query, ...span, ...(at !== undefined && { time: seconds(at) }) },
    form: true,
    maxReplyBytes: MAX_REPLY_BYTES,
  });
  const data = reply.safeParse(bodyOf(response, "the query")).data?.data;
  if (!data) throw new Error("the query's result is not a number, a vector or a matrix");
  if (data.resultType === "scalar") return [{ labels: {}, samples: [data.result] }];
  return data.result.map((row) => ({ labels: row.metric, samples: "value" in row ? [row.value] : row.values }));
}

function seconds(ms: number): string {
  return String(ms / 1000);
}
