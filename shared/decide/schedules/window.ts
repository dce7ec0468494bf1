/** Open at `from`, which includes the lead, and closed at `to`. */
export interface Window {
  from: number;
  to: number;
}

/** One source of windows. */
export interface Openings {
  /** Of the windows open at `now`, the one that ends last. */
  openAt(now: number): Window | undefined;
  /** The first time after `now` at which one opens or closes. */
  nextBoundary(now: number): number | undefined;
  /** Those that close after `from`, whole and in order. */
  since(from: number): Iterable<Window>;
}
