import type { Json } from "../../../sandbox/compute/core/types.ts";
import { NO_FAULTS } from "../fault-rates.ts";
import type { Run } from "../run.ts";
import { Stock } from "../templates.ts";
import type { PipelineMove } from "./author.ts";

/** Carries out the moves of a history of pipelines. */
export class PipelinePlayer {
  private readonly stock: Stock;

  constructor(readonly run: Run) {
    this.stock = new Stock(run);
    this.stock.provide("good-image-0");
  }

  async play({ wait = 0, ...deed }: PipelineMove): Promise<void> {
    if ("send" in deed) this.send(deed.send);
    else this.run.setFaultRates({ ...NO_FAULTS, ...deed.faultRates });
    await this.run.advance(wait);
  }

  send(fields: Json): void {
    const { run } = this;
    const text = JSON.stringify({ id: `command-${run.checker.sent.size}`, ...fields });
    const command = JSON.parse(text);
    this.stock.provide(text);
    run.checker.sent.set(command.id, command);
    run.trace(() => `SEND ${text}`);
    run.send(command);
  }
}
