import { whileUnmade } from "../group/copies.ts";
import type { Facts } from "../group/facts.ts";
import type { Obstacle, Proposal } from "../group/findings.ts";
import { versionsOf } from "../group/versions.ts";
import { effectsOf } from "./effects.ts";

/** No call gives the group a template of Drover's until that has been seen to exist. */
export function templateMade({ call }: Proposal, facts: Facts): Obstacle | undefined {
  if (!facts.unmade) return undefined;
  const versions = versionsOf(effectsOf(call, facts).after);
  return versions.map(({ instanceTemplate }) => whileUnmade(facts, instanceTemplate)).find(Boolean);
}
