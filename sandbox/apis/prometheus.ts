import * as z from "zod";
import { parseDuration, SECOND } from "../../shared/time/duration.ts";
import type { Answer, ComputeCall } from "../compute/core/types.ts";
import type { ComputeSimulator } from "../compute/simulator.ts";
import { parseOrRefuse } from "./refusal.ts";

export const PROMETHEUS_PATH = /^\/v1\/projects\/([^/]+)\/location\/global\/prometheus\/api\/v1\/(query|query_range)$/;

/** Prometheus takes a number of seconds, or text in another form. */
function seconds(textToMs: (text: string) => number | undefined, hint: string) {
  return z
    .union([z.string(), z.number()], hint)
    .transform((value) => (Number.isNaN(Number(value)) ? (textToMs(String(value)) ?? NaN) / SECOND : Number(value)))
    .refine(Number.isFinite, hint);
}

const time = seconds(Date.parse, "Write an RFC 3339 time, or seconds since 1970");
const step = seconds(parseDuration, "Write a duration such as 60s, or a number of seconds");
const instantQuery = z.object({ query: z.string().min(1) });
const rangeQuery = instantQuery
  .extend({ start: time, end: time, step: step.refine((value) => value > 0, "Must be above zero") })
  .refine(({ start, end }) => start <= end, { path: ["end"], error: "Must not be before start" })
  .refine(({ start, end, step }) => (end - start) / step <= 11_000, {
    path: ["step"],
    error: "Gives more than 11,000 points; use a longer step",
  });

/** Cloud Monitoring's Prometheus API. An instant query is answered for the sandbox's present. */
export function answerPrometheus(simulator: ComputeSimulator, { path, query, body }: ComputeCall): Answer {
  const [, project = "", endpoint] = PROMETHEUS_PATH.exec(path) ?? [];
  const parameters = { ...query, ...(typeof body === "object" && body) };
  if (endpoint === "query") return simulator.queryMetrics(project, parseOrRefuse(instantQuery, parameters).query);
  const { query: promql, ...range } = parseOrRefuse(rangeQuery, parameters);
  return simulator.queryMetrics(project, promql, range);
}
