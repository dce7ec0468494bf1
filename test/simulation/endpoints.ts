import type { VmRequest } from "../../shared/google/http/call-vm.ts";
import type { WebhookBody } from "../../shared/model/probes.ts";
import type { VmAccess } from "../../shared/model/vm-access.ts";
import type { Invocation } from "./invocation.ts";
import type { Run } from "./run.ts";

export const AGENT_LOGIN = { secret: "projects/shop-prod/secrets/agent-login", header: "Basic ZHJvdmVyOmh1c2g=" };

export const VM_ACCESS: VmAccess = {
  network: "projects/shop-prod/global/networks/default",
  ports: [8008],
  secrets: [AGENT_LOGIN.secret],
  range: "private",
};

export function answerWebhook(
  run: Run,
  invocation: Invocation,
  url: string,
  body: WebhookBody,
  isFromVm = false,
): number {
  run.transcript.note("webhook", { url, body });
  if (body.phase === "leader" || body.phase === "stepDown") return answerCluster(run, invocation, body);
  // A check must pass on every VM at once, which a large group would never do if each put it off so often.
  const usual = run.dice.chance(isFromVm && body.phase === "check" ? 0.02 : 0.3) ? 202 : 200;
  const status = run.dice.chance(run.faultRates.webhookTrouble) ? run.dice.pick([202, 409, 503]) : usual;
  run.trace(() => `hook ${body.phase} ${body.instances} answers ${status}`);
  // The 503 of a canary fails its check, as a 409 does.
  run.checker.hookAnswered(body, isFromVm && body.phase === "check" && status === 503 ? 409 : status);
  return status;
}

function answerCluster(run: Run, invocation: Invocation, body: WebhookBody): number {
  const isRefused = body.phase === "stepDown" && run.dice.chance(run.faultRates.webhookTrouble);
  const status = isRefused ? 412 : run.checker.askCluster(invocation, body);
  if (status !== 503) run.trace(() => `hook ${body.phase} ${body.instances} answers ${status}`);
  return status;
}

export function questionIn({ headers }: VmRequest): WebhookBody {
  const [id = "", group = "", template = "", name = "", phase] = ["id", "group", "template", "instance", "phase"].map(
    (field) => headers[`drover-${field}`],
  );
  return { id, group, template, instances: [name], phase } as WebhookBody;
}

/** A server on each VM. It answers as a webhook would, but only at the VM's own address and while the VM serves. */
export function answerVm(
  run: Run,
  invocation: Invocation,
  request: VmRequest,
): { status: number; lacksText?: boolean } {
  const { address, path, contains } = request;
  const question = questionIn(request);
  const {
    group,
    phase,
    instances: [name],
  } = question;
  const vm = run.simulator.vmsOf(group).find((one) => one.name === name);
  if (vm?.internalIp !== address || !vm.healthy) {
    run.trace(() => `hook ${phase} ${name} has nothing listening at ${address}`);
    throw Object.assign(new Error(`connect ECONNREFUSED ${address}`), { code: "ECONNREFUSED" });
  }
  const status = answerWebhook(run, invocation, `${address}${path}`, question, true);
  return status === 503 && contains !== undefined ? { status: 200, lacksText: true } : { status };
}
