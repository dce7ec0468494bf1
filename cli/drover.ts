import { EXIT } from "./errors/errors.ts";
import { run } from "./main.ts";

// `drover get | head` closes the pipe early. The reader has what it wanted, so the rest is dropped.
// A terminal that was closed gives EIO, and a command may still have cleaning up to do.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE" && error.code !== "EIO") throw error;
  });
}

let interruptedBy: NodeJS.Signals | undefined;

process.exitCode = await run(process.argv.slice(2), {
  get stdin() {
    return process.stdin;
  },
  stdout: process.stdout,
  stderr: process.stderr,
  env: process.env,
  interrupted: () =>
    new Promise((resolve) => {
      for (const signal of ["SIGINT", "SIGTERM"] as const) {
        process.once(signal, () => {
          interruptedBy ??= signal;
          resolve();
        });
      }
      process.stdout.once("error", () => resolve());
    }),
  onSignal(listener) {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, listener);
  },
});

// A shell stops its script only if the command died of the signal, so it is raised again once the result is out.
if (process.exitCode === EXIT.interrupted && interruptedBy) {
  process.stdout.write("", () => process.kill(process.pid, interruptedBy));
}
