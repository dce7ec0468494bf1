export interface Timer {
  readonly time: number;
  readonly order: number;
  /** Cleared to cancel. */
  run: (() => void) | undefined;
}

export function cancel(timer: Timer | undefined): void {
  if (timer) timer.run = undefined;
}

const isEarlier = (a: Timer, b: Timer): boolean => (a.time === b.time ? a.order < b.order : a.time < b.time);

/** Simulated time. Timers wait in a binary heap, and those due together run in the order they were set. */
export class Clock {
  now: number;
  private readonly heap: Timer[] = [];
  private timersSet = 0;

  constructor(startTime: number) {
    this.now = startTime;
  }

  after(seconds: number, run: () => void): Timer {
    return this.at(this.now + Math.round(seconds * 1000), run);
  }

  at(time: number, run: () => void): Timer {
    const timer: Timer = { time: Math.max(time, this.now), order: this.timersSet++, run };
    let place = this.heap.length;
    while (place > 0) {
      const parentPlace = (place - 1) >> 1;
      const parent = this.heap[parentPlace];
      if (!parent || isEarlier(parent, timer)) break;
      this.heap[place] = parent;
      place = parentPlace;
    }
    this.heap[place] = timer;
    return timer;
  }

  nextEventAt(): number | undefined {
    while (this.heap[0] && !this.heap[0].run) this.takeFirst();
    return this.heap[0]?.time;
  }

  advanceTo(time: number): void {
    for (let due = this.nextEventAt(); due !== undefined && due <= time; due = this.nextEventAt()) {
      this.now = due;
      this.takeFirst()?.run?.();
    }
    this.now = Math.max(this.now, time);
  }

  private takeFirst(): Timer | undefined {
    const first = this.heap[0];
    const last = this.heap.pop();
    if (!last || last === first) return first;
    let place = 0;
    for (;;) {
      const leftPlace = 2 * place + 1;
      const left = this.heap[leftPlace];
      const right = this.heap[leftPlace + 1];
      const child = left && right && isEarlier(right, left) ? right : left;
      if (!child || isEarlier(last, child)) break;
      this.heap[place] = child;
      place = child === left ? leftPlace : leftPlace + 1;
    }
    this.heap[place] = last;
    return first;
  }
}
