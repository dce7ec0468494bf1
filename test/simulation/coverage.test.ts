import { expect, test } from "vitest";
import { Dice } from "./dice.ts";
import { drawCommandType, drawFlags } from "./histories/commands.ts";
import { draw } from "./histories/draw.ts";
import { drawChange, drawSpec, manifestFor } from "./histories/manifests.ts";
import { COMMAND_FIELDS, leavesIn, leavesOf, MANIFEST, SPEC } from "./histories/schema.ts";
import { CANNOT_MATTER, leavesToPlay } from "./histories/unplayed.ts";
import { START } from "./run.ts";

function setting(seed) {
  const dice = new Dice(seed);
  let count = 0;
  const fresh = () => ++count;
  const traits = { regional: dice.chance(0.5), adopted: dice.chance(0.2), scale: 5, forLastRelease: false };
  const known = { name: "app", now: START, vms: [], named: [], revision: 2, commands: 0 };
  return { dice, ...traits, ...known, fresh, template: () => `good-${fresh()}` };
}

test("every field, choice and flag of the product's schemas is played, or listed as unable to matter", () => {
  const missing = new Set(leavesToPlay());
  expect(missing.size).toBeGreaterThan(250);

  for (let seed = 1; seed <= 20_000 && missing.size > 0; seed++) {
    const given = setting(seed);
    const id = { project: "shop-prod", location: given.regional ? "us-central1" : "us-central1-a", name: "app" };
    const needsSpec = seed === 1 || [...missing].some((leaf) => /^(spec|group\.apply)\./.test(leaf));
    const type = drawCommandType(given);
    const spec = needsSpec ? drawChange(given, id, drawSpec(given, id)) : undefined;
    if (type === "group.apply" && !spec) continue;
    const address =
      type === "group.apply" ? { manifest: manifestFor(id, spec) } : { group: Object.values(id).join("/") };
    const flags = drawFlags(given, type, address);
    for (const leaf of [...leavesIn(spec, SPEC, "spec"), ...leavesIn(flags, COMMAND_FIELDS[type], type)]) {
      missing.delete(leaf);
    }
  }

  expect([...missing]).toEqual([]);
});

test("all that is listed as unable to matter is still in a schema", () => {
  const commands = Object.entries(COMMAND_FIELDS).flatMap(([type, schema]) => leavesOf(schema, type));
  const leaves = [...leavesOf(MANIFEST, "manifest"), ...commands].map((leaf) => `.${leaf.replace("=", ".=")}.`);

  const stale = Object.keys(CANNOT_MATTER).filter(
    (end) => !leaves.some((leaf) => leaf.includes(`.${end.replace("=", ".=")}.`)),
  );

  expect(stale).toEqual([]);
});

test("a new choice, flag, number or duration is drawn from its schema alone, and new text asks for values", () => {
  const { bake } = SPEC.properties.rollout.properties.steps.items.properties;
  const drawn = (schema) => draw(setting(1), { schema, path: "spec.novelty", keys: ["novelty"] });

  expect(["A", "B"]).toContain(drawn({ enum: ["A", "B"] }));
  expect(drawn({ type: "boolean" })).toBeTypeOf("boolean");
  expect(drawn({ type: ["integer", "string"], minimum: 300, maximum: 300 })).toBe(300);
  expect(drawn(bake)).toMatch(/^\d+m$/);
  expect(() => drawn({ type: "string" })).toThrow("No values are known for spec.novelty");
});
