import { randomUUID } from "node:crypto";
import { describeGroup } from "../../shared/decide/views/describe.ts";
import { type Outcome, outcomeOf } from "../../shared/decide/views/outcome.ts";
import type { GroupKey } from "../../shared/manifest/group-id.ts";
import { type SentToGroup, topicOf } from "../../shared/model/commands.ts";
import type { Receipt } from "../../shared/model/receipt.ts";
import type { GroupView } from "../../shared/model/view.ts";
import { type Backend, RECEIPT_TIMEOUT_MS } from "../backend/backend.ts";
import { RepeatedReads } from "../backend/repeated-reads.ts";
import { diagnoseDrover, logsOf, type Projects } from "./diagnosis.ts";
import { Failure } from "./failure.ts";
import type { Waiter } from "./waiter.ts";

export interface Progress {
  outcome: Outcome;
  view?: GroupView;
}

/** The deployment as any of its users meets it: commands go in, and receipts and a group's status come out. */
export class DroverClient {
  /** The first command that could have made Drover manage the group. */
  firstApply?: SentToGroup & { id: string };
  private readonly backend: Backend;
  private readonly waiter: Waiter;
  private readonly projects: Projects;
  private readonly reads = new RepeatedReads(() => {});

  constructor(backend: Backend, waiter: Waiter, projects: Projects) {
    this.backend = backend;
    this.waiter = waiter;
    this.projects = projects;
  }

  /** Gives the receipt, whether or not the command was accepted. */
  async send(command: SentToGroup): Promise<Receipt> {
    this.waiter.throwIfStopped();
    const sent = { ...command, id: randomUUID() };
    if (sent.type === "group.apply") this.firstApply ??= sent;
    await this.backend.publish(topicOf(sent.type), sent);
    return this.receiptOf(sent);
  }

  async sendAccepted(command: SentToGroup): Promise<Receipt> {
    const receipt = await this.send(command);
    if (!receipt.accepted) throw diagnoseDrover(receipt, this.projects);
    return receipt;
  }

  receiptOf({ type, id }: SentToGroup & { id: string }): Promise<Receipt> {
    const topic = topicOf(type);
    return this.waiter.until(RECEIPT_TIMEOUT_MS, async () => {
      const read = await this.reads.attempt(id, () => this.backend.store.getReceipt(topic, id));
      if (!read) return this.unreadable(id);
      // Each command function is named for its topic.
      const fix = `Run \`drover doctor\`, and read ${logsOf(topic, this.projects)}.`;
      return read.value ?? new Failure("NoReceipt", `The function ${topic} has not answered a ${type} command.`, fix);
    });
  }

  /** Gives a failure while the store cannot be read. */
  async progressOf(group: GroupKey, receipt: Receipt): Promise<Progress | Failure> {
    const read = await this.reads.attempt(group, () => this.backend.store.load(group));
    if (!read) return this.unreadable(group);
    const record = read.value?.record;
    return { outcome: outcomeOf(record, receipt), view: record && describeGroup(record) };
  }

  private unreadable(subject: string): Failure {
    const message = `Drover's database cannot be read: ${this.reads.failureOf(subject)}`;
    return new Failure("ReadFailed", message, "Check your network, and run `drover doctor`.");
  }
}
