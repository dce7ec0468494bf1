import { describe, expect, test } from "vitest";
import { parseGroupReference } from "../../../shared/manifest/group-reference.ts";
import { MAX_COMPRESSED_BYTES, MAX_MESSAGE_BYTES } from "../../../shared/manifest/limits.ts";
import { formatProblem } from "../../../shared/manifest/problems.ts";
import { parseCommand } from "../../../shared/model/parse-command.ts";
import { manager, group as manifest } from "./support.ts";

const group = "shop/us-central1-a/web";
const parse = (command) => parseCommand(typeof command === "string" ? command : JSON.stringify(command));

describe("commands", () => {
  test.each([
    { type: "group.apply", manifest: manifest(manager()), allowDestroy: true, sequence: 20270101120000 },
    { type: "group.delete", group, allowDestroy: true, orphan: false },
    { type: "group.pause", group, id: "deploy-7" },
    { type: "group.resume", group, revert: true },
    { type: "instance.put", group, instances: { "db-0": { preservedState: {} } } },
    { type: "instance.remove", group, names: ["db-0"], onRemove: "deleteInstance", allowDestroy: true },
    { type: "rollout.start", group, template: "v2", sequence: 0, ignoreFreeze: true },
    { type: "rollout.promote", group, rollout: 3, step: 4, full: false },
    ...["pause", "resume", "abort", "retry"].map((verb) => ({ type: `rollout.${verb}`, group, rollout: 2 })),
    { type: "rollout.undo", group, toRevision: 1 },
    { type: "rollout.restart", group },
    { type: "schedule.override", group, size: 0, for: "2h" },
    { type: "schedule.override", group, wake: true, for: "1h30m" },
    { type: "schedule.clear", group },
    { type: "tick" },
  ])("$type passes unchanged", (command) => {
    expect(parse(command)).toEqual({ command });
  });

  test("a link becomes a key, and a numeric id and metadata keep their digits", () => {
    const text = `\uFEFF{"type": "instance.put", "id": 12345678901234567890,
      "group": "projects/shop/zones/us-central1-a/instanceGroupManagers/web",
      "instances": {"db-0": {"preservedState": {"metadata": {"version": 1.10}}}}}`;

    expect(parse(text).command).toEqual({
      type: "instance.put",
      id: "12345678901234567890",
      group,
      instances: { "db-0": { preservedState: { metadata: { version: "1.10" } } } },
    });
  });

  const sharing = { preservedState: { disks: { data: { source: "d" } } } };

  test.each([
    ["is not valid JSON", ""],
    ["is not valid JSON", "{'type': 'tick'}"],
    ['must be a JSON object with a "type"', "[]"],
    ["type appears twice", '{"type": "tick", "type": "tick"}'],
    ["64 levels", "[".repeat(1000)],
    ["limit of 16 MiB", " ".repeat(MAX_MESSAGE_BYTES + 1)],
    ["type is missing", {}],
    ["did you mean rollout.start?", { type: "rollout.strat" }],
    ['type is "constructor"', { type: "constructor" }],
    ["must be project/location/name", { type: "group.pause", group: "web" }],
    ["allowDestroy is honoured only by", { type: "rollout.start", group, template: "v2", allowDestroy: true }],
    ["has size and min", { type: "schedule.override", group, size: 1, min: 1, for: "1h" }],
    ["needs size, min or wake", { type: "schedule.override", group, wake: false, for: "1h" }],
    ["a duration from 1s", { type: "schedule.override", group, size: 1, for: "0s" }],
    ["at most 2000", { type: "schedule.override", group, size: 2001, for: "1h" }],
    ["1 to 200 letters", { type: "tick", id: "x".repeat(201) }],
    ["1 to 200 letters", { type: "tick", id: "a b" }],
    ["name at least one VM", { type: "instance.remove", group, names: [] }],
    ["a already has", { type: "instance.put", group, instances: { a: sharing, b: sharing } }],
    ["manifest is missing", { type: "group.apply" }],
  ])("refused: %s", (message, command) => {
    expect(parse(command).problems.map(formatProblem)).toEqual([expect.stringContaining(message)]);
  });

  test("a refusal keeps the id, and lists the manifest's slips and broken rules together", () => {
    const spec = { manager: { targetSize: -1 } };

    const { id, problems } = parse({ type: "group.apply", id: 7, force: true, manifest: manifest(spec) });

    expect(id).toBe("7");
    expect(problems.map(({ path }) => path.join("."))).toEqual([
      "force",
      "manifest.spec.manager.targetSize",
      "manifest.spec.manager",
    ]);
  });

  test("the largest message fits Eventarc's 512 KB as base64, with room for the envelope", () => {
    expect(Buffer.alloc(MAX_COMPRESSED_BYTES).toString("base64").length).toBeLessThan(512_000 - 4000);
  });
});

describe("group references", () => {
  test.each([
    "shop/us-central1/web",
    "projects/shop/regions/us-central1/instanceGroupManagers/web",
    "https://www.googleapis.com/compute/beta/projects/shop/regions/us-central1/instanceGroups/web",
    "http://127.0.0.1:8080/compute/v1/projects/shop/regions/us-central1/instanceGroupManagers/web/",
    "//compute.googleapis.com/projects/shop/regions/us-central1/instanceGroupManagers/web",
  ])("%s is complete", (text) => {
    expect(parseGroupReference(text)).toEqual({ project: "shop", location: "us-central1", name: "web" });
  });

  test.each([
    ["web", { name: "web" }],
    ["us-central1-a/web", { location: "us-central1-a", name: "web" }],
    ["zones/us-central1-a/instanceGroupManagers/web", { location: "us-central1-a", name: "web" }],
    ["example.com:app/us-central1/web", { project: "example.com:app", location: "us-central1", name: "web" }],
    ["", undefined],
    ["shop/web", undefined],
    ["../us-central1/web", undefined],
    ["a/shop/us-central1/web", undefined],
    ["projects/shop/zones/us-central1-a/disks/web", undefined],
    ["projects/shop/zones/us-central1/instanceGroupManagers/web", undefined],
  ])("%j is %j", (text, expected) => {
    expect(parseGroupReference(text)).toEqual(expected);
  });
});
