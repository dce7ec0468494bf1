import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { group } from "../support/manifests.ts";
import { times } from "./fleet.ts";
import { DROVER, inScratchFolder, runNode, secondsFor } from "./programs.ts";
import { alone, median } from "./report.ts";

const SCHEDULES = 128;
const ROUNDS = 5;
const TIME_ZONES = ["America/New_York", "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "Asia/Kathmandu"];
const YEAR = ["--from", "2027-01-01T00:00:00Z", "--to", "2028-01-01T00:00:00Z"];

const schedule = (index) => ({
  name: `daily-${index}`,
  start: `${(index * 7) % 60} ${index % 24} * * *`,
  duration: "90m",
  timeZone: TIME_ZONES[index % TIME_ZONES.length],
  size: 1 + (index % 20),
});

export const preview = {
  title: `Preview a year of ${SCHEDULES} daily schedules`,
  run: () =>
    inScratchFolder(async (folder) => {
      const file = join(folder, "web.json");
      writeFileSync(file, JSON.stringify(group({ template: "v1", size: 3, schedules: times(SCHEDULES, schedule) })));
      const seconds = [];
      let output = "";
      const command = async () => {
        output = await runNode([DROVER, "schedule", "preview", "-f", file, ...YEAR, "-o", "json"]);
      };
      for (let round = 0; round < ROUNDS; round++) seconds.push(await secondsFor(command));
      const windows = JSON.parse(output).windows.length;
      if (windows < SCHEDULES * 364) throw new Error(`The preview has only ${windows} windows`);
      return { rows: [alone("Time for the whole command", { value: median(seconds), unit: "s", below: 2 })] };
    }),
};
