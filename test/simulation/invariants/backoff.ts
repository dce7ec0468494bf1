import { digest } from "../../../shared/model/digest.ts";
import { MINUTE } from "../../../shared/time/duration.ts";
import type { Call, Scene, Watch } from "./watch.ts";

/** Twice what the shortest backoff lets through. */
const MOST_A_MINUTE = 10;

/** Counts the tries of each call since the last command, which clears every backoff. */
export class BackoffWatch implements Watch {
  private tries: { key: string; at: number }[] = [];

  constructor(private readonly scene: Scene) {}

  accepted(): void {
    this.tries = [];
  }

  called({ verb, body, size, template }: Call): void {
    const { now } = this.scene.run.scheduler;
    const key = digest([verb, body, size, template]);
    this.tries = [...this.tries.filter(({ at }) => now - at < MINUTE), { key, at: now }];
    const count = this.tries.filter((one) => one.key === key).length;
    if (count > MOST_A_MINUTE)
      this.scene.violate("a failing call backs off", `${verb} was sent ${count} times in a minute`);
  }
}
