/** An answer, with how long it may be shared. */
export interface Timed<Data> {
  data: Data;
  refreshMs: number;
}

/** Shares each read among all who ask, until it is due again. */
export class Answers {
  private readonly reads = new Map<string, { beganAt: number; answer: Promise<Timed<unknown>> }>();

  /** A failure is shared for `retryMs`. */
  constructor(private readonly retryMs: number) {}

  async get<Data>(key: string, read: () => Promise<Timed<Data>>): Promise<Timed<Data> & { ageMs: number }> {
    const { beganAt, answer } = this.reads.get(key) ?? this.begin(key, read);
    return { ...((await answer) as Timed<Data>), ageMs: Date.now() - beganAt };
  }

  private begin(
    key: string,
    read: () => Promise<Timed<unknown>>,
  ): { beganAt: number; answer: Promise<Timed<unknown>> } {
    const begun = { beganAt: Date.now(), answer: read() };
    const forgetAt = (ageMs: number): void => {
      setTimeout(() => this.reads.delete(key), begun.beganAt + ageMs - Date.now()).unref();
    };
    begun.answer.then(
      ({ refreshMs }) => forgetAt(refreshMs),
      () => forgetAt(this.retryMs),
    );
    this.reads.set(key, begun);
    return begun;
  }
}
