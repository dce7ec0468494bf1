import { DROVER, inProject, runNode, secondsFor } from "./programs.ts";
import { median, versus } from "./report.ts";

const ROUNDS = 21;

export const validate = {
  title: "`drover validate` on one manifest",
  async run() {
    const drover = [];
    const bare = [];
    for (let round = 0; round < ROUNDS; round++) {
      drover.push(await secondsFor(() => runNode([DROVER, "validate", "-f", inProject("examples/web.yaml")])));
      bare.push(await secondsFor(() => runNode(["-e", "0"])));
    }
    const [value, other] = [drover, bare].map((seconds) => 1000 * median(seconds));
    return { rows: [versus("Time", { value, other, of: "`node -e 0`", unit: "ms", atMost: 6 })] };
  },
};
