import { setTimeout as sleep } from "node:timers/promises";
import type { Context } from "../context/context.ts";
import { drawClosing, drawOpening, drawScene } from "../demo/draw.ts";
import { SCENES } from "../demo/scenes.ts";
import { type SceneReport, Stage } from "../demo/stage.ts";
import { EXIT, type ExitCode } from "../errors/errors.ts";
import { printableData } from "../terminal/printable.ts";
import { isInteractive, styleFor } from "../terminal/style.ts";

/** This file is two folders deep in the package, as source and as built. */
const EXAMPLES = new URL("../../examples/", import.meta.url);

/** Slow enough to follow in a terminal. */
const PAUSE_AFTER_LINE_MS = 140;

export async function demo({ io, output }: Context): Promise<ExitCode> {
  const style = styleFor(io.stdout, io.env);
  async function show(lines: string[]): Promise<void> {
    if (output.format !== "text") return;
    for (const line of lines) {
      io.stdout.write(`${line}\n`);
      if (isInteractive(io.stdout, io.env)) await sleep(PAUSE_AFTER_LINE_MS);
    }
  }

  await show(drawOpening(style));
  const stage = new Stage(EXAMPLES);
  const scenes: SceneReport[] = [];
  for (const scene of SCENES) {
    const report = await stage.play(scene);
    scenes.push(report);
    await show(drawScene(printableData(report), scenes.length, style));
  }

  const asExpected = scenes.every((scene) => scene.asExpected);
  output.result({ asExpected, scenes }, () => drawClosing(asExpected, style).join("\n"));
  return asExpected ? EXIT.ok : EXIT.failed;
}
