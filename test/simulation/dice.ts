import { Random } from "../../sandbox/compute/core/random.ts";

/** The only source of chance in a run. */
export class Dice extends Random {
  chance(probability: number): boolean {
    return probability > 0 && this.below(1_000_000) < probability * 1_000_000;
  }

  between(low: number, high: number): number {
    return low + this.below(high - low + 1);
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)] as Item;
  }

  weighted<Item>(choices: [weight: number, item: Item][]): Item {
    let left = this.below(choices.reduce((sum, [weight]) => sum + weight, 0));
    return choices.find(([weight]) => {
      left -= weight;
      return left < 0;
    })?.[1] as Item;
  }
}
