import * as z from "zod";
import { GROUP_PATTERN } from "../manifest/group-pattern.ts";
import { parseDuration } from "../time/duration.ts";
import { COMMANDS, type CommandType } from "./commands.ts";
import { TEAM_NAME } from "./team-name.ts";

/** A team's command may have one of these only if its rule names it. */
export const PRIVILEGED_FLAGS = ["allowDestroy", "ignoreFreeze", "full", "toRevision"] as const;

export const TEAM_COMMANDS = (Object.keys(COMMANDS) as CommandType[]).filter(
  (type) => type !== "tick" && !type.startsWith("member."),
);

const DURATION = "needs a duration with its unit, such as 12h";

/** As the Terraform variable has it. Terraform writes null for what was left out. */
const rule = z.strictObject({
  /** Only IAM acts on these. */
  publishers: z.array(z.string()).nullish(),
  groups: z.array(
    z.string().regex(GROUP_PATTERN, "needs project/location/name, where * stands for any text"),
    "needs a list of patterns",
  ),
  commands: z.array(z.enum(TEAM_COMMANDS, `needs one of ${TEAM_COMMANDS.join(", ")}`), "needs a list of commands"),
  allow: z.array(z.enum(PRIVILEGED_FLAGS, `needs one of ${PRIVILEGED_FLAGS.join(", ")}`)).nullish(),
  max_override: z
    .string(DURATION)
    .refine((text) => Boolean(parseDuration(text)), DURATION)
    .nullish(),
});

export const teamsSchema = z.record(z.string().regex(TEAM_NAME), rule, {
  error: ({ code }) =>
    code === "invalid_key"
      ? "needs a name of up to 40 small letters, digits and hyphens"
      : "needs a map of teams by name",
});

export type TeamRule = z.infer<typeof rule>;
export type Teams = Record<string, TeamRule>;
