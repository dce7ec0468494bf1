import { CliError, messageOf } from "./errors.ts";

/** A `catch` handler for starting a server, which says what to do about a port that is taken or forbidden. */
export function explainingPort(port: number | undefined): (cause: NodeJS.ErrnoException) => never {
  return (cause) => {
    if (cause.syscall !== "listen") throw cause;
    const why = cause.code === "EADDRINUSE" ? "is in use" : `cannot be used (${messageOf(cause)})`;
    throw new CliError("PortUnavailable", `port ${port} ${why}. Choose another with --port, or 0 for any.`, { cause });
  };
}
