import type { Transport } from "../../shared/google/http/transport.ts";
import type { Answer, ComputeCall } from "../compute/core/types.ts";
import type { ComputeSimulator } from "../compute/simulator.ts";
import { copy } from "../memory/copy.ts";
import { answerPrometheus, PROMETHEUS_PATH } from "./prometheus.ts";
import { Refusal } from "./refusal.ts";
import { SECRETS_PATH, Secrets } from "./secrets.ts";

export const DROVER_PRINCIPAL = "drover@sandbox.iam.gserviceaccount.com";
const WATCHED_METHOD = /(instanceGroupManagers|autoscalers)\.|instanceGroups\.setNamedPorts/i;

/** The REST APIs that Drover's adapters call: Compute, Monitoring and Secret Manager. */
export class GoogleApis {
  readonly secrets = new Secrets();
  private readonly simulator: ComputeSimulator;

  constructor(simulator: ComputeSimulator) {
    this.simulator = simulator;
  }

  /** Calls as Drover's own service account, without a socket. Every answer is already the caller's own copy. */
  readonly transport: Transport = async ({ method, path, query, body }) =>
    this.answer({ method, path, query, body: copy(body), principal: DROVER_PRINCIPAL });

  answer(call: ComputeCall): Answer {
    try {
      return this.route(call);
    } catch (error) {
      if (error instanceof Refusal) return error.toAnswer();
      throw error;
    }
  }

  private route(call: ComputeCall): Answer {
    if (call.path.startsWith("/compute/")) return this.simulator.request(call);
    if (PROMETHEUS_PATH.test(call.path)) return answerPrometheus(this.simulator, call);
    if (SECRETS_PATH.test(call.path)) return { status: 200, body: this.secrets.answer(call) };
    throw new Refusal(404, `The sandbox does not serve ${call.method} ${call.path}`);
  }
}

/** Whether a deployment's triggers or log sink would pass this entry on: changes to groups and autoscalers. */
export function isWatchedEntry(entry: object): boolean {
  const { logName = "", protoPayload } = entry as { logName?: string; protoPayload?: { methodName?: string } };
  return logName.endsWith("activity") && WATCHED_METHOD.test(protoPayload?.methodName ?? "");
}
