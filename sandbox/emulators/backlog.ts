/** A message that keeps failing must not stop the sandbox's clock for ever. */
const FAILURES_WAITED_FOR = 3;

/** Knows which messages are still to be handled, so that the sandbox's clock can wait for them. */
export class Backlog {
  private readonly newlyPublished: () => Promise<string[]>;
  private readonly waiting = new Set<string>();
  /** A message can be handled before its id is heard of, and its id can be heard of twice. */
  private readonly finished = new Set<string>();
  private readonly failures = new Map<string, number>();
  private active = 0;
  /** A function has run since the last look at what the functions published. */
  private unlooked = false;
  private closed = false;
  private listeners: (() => void)[] = [];

  constructor(newlyPublished: () => Promise<string[]>) {
    this.newlyPublished = newlyPublished;
  }

  publishing(publish: Promise<string>): Promise<string> {
    return this.track(async () => {
      const id = await publish;
      this.expect(id);
      return id;
    });
  }

  /** `delivery` gives whether the message was acknowledged. */
  handling(id: string, delivery: Promise<boolean>): Promise<boolean> {
    this.expect(id);
    return this.track(async () => {
      const acknowledged = await delivery;
      const failures = (this.failures.get(id) ?? 0) + 1;
      if (!acknowledged) this.failures.set(id, failures);
      if (acknowledged || failures >= FAILURES_WAITED_FOR) {
        this.waiting.delete(id);
        this.finished.add(id);
      }
      this.unlooked = true;
      return acknowledged;
    });
  }

  async quiet(): Promise<void> {
    while (!this.closed) {
      if (this.active > 0 || this.waiting.size > 0) await new Promise<void>((resolve) => this.listeners.push(resolve));
      else if (this.unlooked) await this.look();
      else return;
    }
  }

  close(): void {
    this.closed = true;
    this.changed();
  }

  private look(): Promise<void> {
    this.unlooked = false;
    return this.track(async () => {
      for (const id of await this.newlyPublished()) this.expect(id);
    });
  }

  private expect(id: string): void {
    if (!this.finished.has(id)) this.waiting.add(id);
  }

  private async track<Result>(work: () => Promise<Result>): Promise<Result> {
    this.active++;
    try {
      return await work();
    } finally {
      this.active--;
      this.changed();
    }
  }

  private changed(): void {
    for (const listener of this.listeners.splice(0)) listener();
  }
}
