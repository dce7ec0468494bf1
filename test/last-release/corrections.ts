import { resolve } from "node:path";

const DEMO = "test/e2e/demo.test.ts";
const DOCTOR = "test/e2e/doctor.test.ts";

/**
 * Where the release's tests expect what today's command rightly no longer does. Each edit changes one expectation, so the
 * rest of its test still runs. A difference that would break someone's program is fixed in the command, never here.
 */
export const CORRECTIONS = [
  {
    why: "Files and signatures inside the command have changed. They are not exported.",
    file: DOCTOR,
    edits: {
      "cli/cloud-errors.ts": "cli/backend/cloud-errors.ts",
      "NOW }, groupProject)": "NOW }, { project: groupProject })",
    },
  },
  {
    why: "doctor has two more checks, timers and teams, after the others. The release's stand-in has neither.",
    file: DOCTOR,
    edits: {
      'Array(7).fill("skipped")': 'Array(9).fill("skipped")',
      "=> (await examine(groupProject))": "=> (await examine(groupProject)).slice(0, 8)",
    },
  },
  {
    why: "doctor warns that the release's role lacks permissions that were added since. It still exits with 0.",
    file: DOCTOR,
    edits: {
      'Array(8).fill("ok")': '[...Array(7).fill("ok"), "warning", "skipped", "skipped"]',
      '({ status }) => status !== "ok"': '({ status, message }) => status !== "ok" && !/earlier release/.test(message)',
    },
  },
  {
    why: "The demo releases images where it released templates, and ends with a fifth story, about a pipeline.",
    file: DEMO,
    edits: {
      "serve web-v2": "serve web-105",
      "web-v3 reached 1 VM": "web-106 reached 1 VM",
      "web-v3 reached 6 VMs": "web-106 reached 6 VMs",
      '"examples/staging.yaml",': '"examples/staging.yaml", "examples/pipeline/pipeline.yaml",',
      'cp("examples"': `cp(${JSON.stringify(resolve("examples"))}`,
    },
  },
];
