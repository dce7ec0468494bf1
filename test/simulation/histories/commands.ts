import type { Json } from "../../../sandbox/compute/core/types.ts";
import { parseCommand } from "../../../shared/model/parse-command.ts";
import { drawBlock } from "./draw.ts";
import { COMMAND_FIELDS, GROUP_COMMANDS } from "./schema.ts";
import { isPlayed } from "./unplayed.ts";
import { COMMAND_WEIGHTS, type Setting } from "./values.ts";

const MAX_TRIES = 1000;

export function drawCommandType({ dice, forLastRelease }: Setting): string {
  const types = GROUP_COMMANDS.filter((type) => isPlayed(type, forLastRelease));
  return dice.weighted(types.map((type) => [COMMAND_WEIGHTS[type] ?? 2, type]));
}

/** The fields of a command that the product's own parser takes. `address` has those that the player will add. */
export function drawFlags(setting: Setting, type: string, address: Json): Json {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const flags = drawBlock(setting, { schema: COMMAND_FIELDS[type] ?? {}, path: type, keys: [] });
    if ("command" in parseCommand(JSON.stringify({ type, ...flags, ...address }))) return flags;
  }
  throw new Error(`No valid ${type} could be drawn: see whether its fields need an entry in FORMS`);
}
