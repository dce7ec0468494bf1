import type { Style, Tone } from "../terminal/style.ts";
import type { SceneReport } from "./stage.ts";
import type { Moment, VmState } from "./timeline.ts";

const GLYPHS: Record<VmState, { glyph: string; tone: Tone; meaning: string }> = {
  unchanged: { glyph: "●", tone: "cyan", meaning: "serving" },
  changed: { glyph: "◆", tone: "green", meaning: "serving, with the change" },
  busy: { glyph: "○", tone: "yellow", meaning: "starting or stopping" },
  stopped: { glyph: "·", tone: "dim", meaning: "stopped" },
};

const TONES = { info: "bold", warning: "yellow", error: "red" } as const;

const drawVm = (state: VmState, style: Style): string => style[GLYPHS[state].tone](GLYPHS[state].glyph);

export function drawOpening(style: Style): string[] {
  const legend = Object.entries(GLYPHS).map(([state, { meaning }]) => `${drawVm(state as VmState, style)} ${meaning}`);
  return [
    `${style.bold("Drover")}: its real functions, a simulated Compute Engine, and a day on a fast clock.`,
    `Each mark is a VM:  ${legend.join("   ")}`,
  ];
}

export function drawScene(scene: SceneReport, number: number, style: Style): string[] {
  const [first] = scene.timeline;
  const widths =
    first?.sizes.map((_, group) => Math.max(...scene.timeline.map(({ sizes }) => sizes[group] ?? 0))) ?? [];
  return [
    "",
    style.bold(`${number}. ${scene.title}`),
    `   ${scene.story}`,
    `   ${style.dim(`$ ${scene.command}`)}`,
    "",
    ...scene.timeline.map((moment) => drawMoment(moment, widths, style)),
    "",
    ...scene.findings.map(({ text, asExpected }) =>
      asExpected ? `   ${style.green("✓")} ${text}` : `   ${style.red(`✗ ${text}, which is not what should happen`)}`,
    ),
  ];
}

export function drawClosing(asExpected: boolean, style: Style): string[] {
  if (!asExpected) return ["", style.red("Not every scene ended as it should. That is a fault in Drover.")];
  return [
    "",
    `Try it yourself: ${style.bold("drover sandbox")} serves the same simulated cloud to every other command.`,
  ];
}

function drawMoment({ time, vms, sizes, from, message, severity }: Moment, widths: number[], style: Style): string {
  const undrawn = vms.map((state) => `${drawVm(state, style)} `);
  const groups = sizes.map(
    (size, group) => undrawn.splice(0, size).join("") + "  ".repeat((widths[group] ?? 0) - size),
  );
  const marks = groups.join(style.dim("│ "));
  const text = from === "compute" ? style.dim(`  ${message}`) : style[TONES[severity]](message);
  return `   ${style.dim(time.slice(11, 16))}  ${marks} ${text}`.trimEnd();
}
