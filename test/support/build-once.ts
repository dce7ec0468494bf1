import { execFileSync } from "node:child_process";

/** Builds before any test runs, so that none meets a stale `dist` or races another to make it. */
export default function buildOnce() {
  if (process.env.DROVER_SKIP_BUILD === "1") return;
  execFileSync(process.execPath, ["--import", "tsx", "scripts/build.ts"], { stdio: "inherit" });
}
