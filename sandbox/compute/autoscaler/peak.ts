const MAX_WINDOW_MS = 24 * 3_600_000;

/** A value that changes over time and remembers how high it has lately been. */
export class Peak {
  private current: number;
  private past: { value: number; until: number }[] = [];

  constructor(value: number) {
    this.current = value;
  }

  record(value: number, now: number): void {
    if (value === this.current) return;
    const stillMatters = this.past.filter((old) => old.value > this.current && old.until > now - MAX_WINDOW_MS);
    this.past = [...stillMatters, { value: this.current, until: now }];
    this.current = value;
  }

  within(seconds: number, now: number): number {
    const recent = this.past.filter(({ until }) => until + seconds * 1000 > now);
    return Math.max(this.current, ...recent.map(({ value }) => value));
  }

  /** The times at which a higher value drops out of the window. */
  dropsAfter(seconds: number, now: number): number[] {
    const higher = this.past.filter(({ value }) => value > this.current);
    return higher.map(({ until }) => until + seconds * 1000).filter((time) => time > now);
  }
}
