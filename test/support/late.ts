import { acceptCommand } from "../../shared/engine/handlers/accept.ts";
import { type IntentCommand, topicOf } from "../../shared/model/commands.ts";
import type { Receipt } from "../../shared/model/receipt.ts";
import type { Cloud } from "./cloud.ts";

let sent = 0;

/** A command that was published this long ago, and is only now delivered. */
export async function deliverLate(cloud: Cloud, secondsAgo: number, command: IntentCommand): Promise<Receipt> {
  const [topic, messageId] = [topicOf(command.type), `late-${sent++}`];
  const body = { text: JSON.stringify(command) };
  await acceptCommand(cloud.world.ports, { topic, messageId, publishTime: cloud.now - secondsAgo * 1000, body });
  return (await cloud.world.store.getReceipt(topic, messageId)) as Receipt;
}

/** Every order that the items can come in. */
export function everyOrder<Item>(items: Item[]): Item[][] {
  if (items.length < 2) return [items];
  return items.flatMap((item, index) => everyOrder(items.toSpliced(index, 1)).map((rest) => [item, ...rest]));
}
