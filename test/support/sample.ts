// Setup for `npm run test:quick`. In a file that plays the simulated cloud, it skips all but the first test of every five.
import { beforeEach, inject } from "vitest";

const ONE_IN = 5;

const testsIn = (task) => task.tasks?.flatMap(testsIn) ?? [task];

beforeEach(({ task, skip }) => {
  if (inject("sampled").includes(task.file.name) && testsIn(task.file).indexOf(task) % ONE_IN !== 0) skip();
});
