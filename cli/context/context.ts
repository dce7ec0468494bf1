import type { Backend, BackendOptions } from "../backend/backend.ts";
import type { Io } from "../terminal/io.ts";
import type { Format, Output } from "../terminal/output.ts";

export interface GlobalOptions extends BackendOptions {
  output: Format;
  location?: string;
  /** Commands go on this team's topic. */
  team?: string;
}

export interface Context {
  options: GlobalOptions;
  io: Io;
  output: Output;
  /** Opened on first use and closed when the command ends. `groupProject` helps to find the deployment. */
  backend(groupProject?: string): Promise<Backend>;
}
