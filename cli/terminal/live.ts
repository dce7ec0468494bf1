import { createLogUpdate } from "log-update";
import type { Io, Terminal } from "./io.ts";
import { printableData } from "./printable.ts";
import { isInteractive, type Style, styleFor } from "./style.ts";

/** Two ways to show the same changing thing. Both are given printable data. */
export interface LiveView<Data> {
  /** Redrawn in place on a terminal. */
  frame(data: Data, style: Style): string;
  /** For a log: each line is written when it first appears. */
  lines(data: Data): string[];
}

export class Live<Data> {
  private readonly stream: Terminal;
  private readonly view: LiveView<Data>;
  private readonly style: Style;
  private readonly redraw?: ReturnType<typeof createLogUpdate>;
  private shown = new Set<string>();

  constructor(stream: Terminal, env: Io["env"], view: LiveView<Data>) {
    this.stream = stream;
    this.view = view;
    this.style = styleFor(stream, env);
    if (isInteractive(stream, env)) this.redraw = createLogUpdate(stream, { showCursor: true });
  }

  show(data: Data): void {
    const printable = printableData(data);
    if (this.redraw) {
      this.redraw(this.view.frame(printable, this.style));
      return;
    }
    const lines = new Set(this.view.lines(printable));
    for (const line of lines) if (!this.shown.has(line)) this.stream.write(`${line}\n`);
    this.shown = lines;
  }

  /** Makes way for other output, which the next redraw would otherwise erase. */
  above(write: () => void): void {
    this.redraw?.clear();
    write();
  }

  /** Leaves the last frame on the screen. */
  end(): void {
    this.redraw?.done();
  }
}
