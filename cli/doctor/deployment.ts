import { encodePath, refusalOf, succeeded } from "../../shared/google/http/api-call.ts";
import type { ApiRequest, Transport } from "../../shared/google/http/transport.ts";
import { messageOf } from "../errors/errors.ts";
import { failed, type Verdict, warning } from "./finding.ts";

/** What Google said when it would not answer. */
export class Refused extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** The project that Drover is meant to run in, as the user's own credentials see it. */
export class Deployment {
  readonly project: string;
  private readonly transport: Transport;

  constructor(project: string, transport: Transport) {
    this.project = project;
    this.transport = transport;
  }

  get deployAgain(): string {
    return `Run \`npm run deploy -- ${this.project}\``;
  }

  get redeploy(): string {
    return `${this.deployAgain}, or give --drover-project if Drover runs elsewhere.`;
  }

  pathTo(...names: string[]): string {
    return encodePath("projects", this.project, ...names);
  }

  /** A GET, or with a body a POST. Undefined for what does not exist, as when its API was never enabled. */
  async read<Body>(request: Omit<ApiRequest, "method">): Promise<Body | undefined> {
    const response = await this.transport({ ...request, method: request.body ? "POST" : "GET" });
    if (succeeded(response)) return response.body as Body;
    const { message } = refusalOf(response);
    const isDisabledHere = /has not been used in project|is disabled/.test(message) && message.includes(this.project);
    if (response.status === 404 || isDisabledHere) return undefined;
    throw new Refused(response.status, message);
  }
}

/** Runs a check that needs `role`. Not being allowed to look says nothing against the deployment. */
export async function runCheck(role: string, check: () => Promise<Verdict>): Promise<Verdict> {
  try {
    return await check();
  } catch (error) {
    const message = `Could not check: ${messageOf(error)}`;
    if (!(error instanceof Refused && error.status === 403))
      return failed(message, "Check your network and try again.");
    if (/quota project|is disabled/.test(message)) {
      return failed(message, "Deploy Drover if you have not, or give --billing-project with the project it runs in.");
    }
    return warning(message, `To check this, ask for ${role}.`);
  }
}
