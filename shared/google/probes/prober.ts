import type { Prober } from "../../engine/ports.ts";
import { fullUrl, nameOf } from "../../manifest/links.ts";
import { isAllowedHost } from "../../model/allowed-hosts.ts";
import type { Answer, Probe } from "../../model/probes.ts";
import { toApiRequest } from "../compute/requests.ts";
import { bodyOf, messageOf } from "../http/api-call.ts";
import type { PostWebhook } from "../http/post-webhook.ts";
import type { Transport } from "../http/transport.ts";
import { writeSecret } from "../secrets/secrets.ts";
import { type OpenPrometheus, queryMonitoring, queryServer } from "./prometheus.ts";
import { type VmProberOptions, vmProber } from "./vm.ts";

/** The message is kept in the group's record. */
const MAX_MESSAGE_LENGTH = 500;

export interface ProberOptions extends VmProberOptions {
  postWebhook: PostWebhook;
  openPrometheus: OpenPrometheus;
  webhookHosts: string[];
}

export function proberAdapter(options: ProberOptions): Prober {
  const { transport, postWebhook, openPrometheus, webhookHosts } = options;
  const askVm = vmProber(options);

  async function answer(probe: Probe): Promise<Answer> {
    switch (probe.kind) {
      case "promql":
        if (probe.prometheus === undefined) return { kind: "series", series: await queryMonitoring(transport, probe) };
        if (!isAllowedHost(probe.prometheus, webhookHosts))
          throw new Error("the Prometheus server's host was not allowed at deployment");
        return { kind: "series", series: await queryServer(openPrometheus, probe.prometheus, probe) };
      case "backendHealth":
        return { kind: "backendHealth", states: await backendHealth(transport, probe) };
      case "webhook":
        if (!isAllowedHost(probe.url, webhookHosts))
          throw new Error("the webhook's host was not allowed at deployment");
        return { kind: "http", status: await postWebhook(probe.url, probe.body) };
      case "http":
        return askVm(probe);
      case "secret":
        await writeSecret(transport, probe.secret, probe.payload);
        return { kind: "written" };
    }
  }

  return {
    ask: (probe) =>
      answer(probe).catch((error: unknown) => ({
        kind: "noData",
        message: messageOf(error).slice(0, MAX_MESSAGE_LENGTH),
      })),
  };
}

async function backendHealth(
  transport: Transport,
  { backendService, instanceGroup }: Extract<Probe, { kind: "backendHealth" }>,
): Promise<Record<string, string>> {
  const path = [...backendService.split("/"), "getHealth"];
  const response = await transport(toApiRequest({ method: "POST", path, body: { group: fullUrl(instanceGroup) } }));
  const { healthStatus = [] } = bodyOf<{ healthStatus?: { instance?: string; healthState?: string }[] }>(
    response,
    `reading the health of ${nameOf(backendService)}`,
  );
  const states = new Map<string, string>();
  for (const { instance, healthState = "UNKNOWN" } of healthStatus) {
    if (instance === undefined) continue;
    const otherPorts = states.get(nameOf(instance)) ?? "HEALTHY";
    if (otherPorts === "HEALTHY") states.set(nameOf(instance), healthState);
  }
  return Object.fromEntries(states);
}
