import * as z from "zod";

// What a pipeline sends its groups. These travel on the wakeups topic, where only Drover may publish, so nobody else
// can take a claim. A group carries each out with the code of its ordinary commands, and answers with a receipt.

const heading = {
  id: z.string(),
  group: z.string(),
  pipeline: z.string(),
  release: z.int(),
  /** Rises with each command of the pipeline's. */
  serial: z.int(),
  /** When the pipeline first saved it. */
  savedAt: z.number(),
};

const releasedValues = z.object({
  template: z.string().optional(),
  image: z.string().optional(),
  machineType: z.string().optional(),
  metadata: z.record(z.string(), z.string()).optional(),
});

/** The first of the releases whose ways back this one keeps. It is the release itself, unless that replaced another. */
const since = z.int();

const command = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), ...heading, ...shape });

export const memberCommandSchema = z.discriminatedUnion("type", [
  /** Takes the claim or keeps it, and sets the pause and the lease that go with it. */
  command("member.claim", { paused: z.boolean(), wakeUntil: z.number().optional() }),
  command("member.start", { values: releasedValues, ignoreFreeze: z.boolean().optional(), since }),
  command("member.soak", { for: z.string() }),
  /** Gives up the claim, and halts the release's rollout if that is unfinished. */
  command("member.free", {}),
  /** Gives up the claim, and takes the group back. */
  command("member.return", { byPerson: z.boolean(), since }),
]);

export type MemberCommand = z.infer<typeof memberCommandSchema>;

/** Has either `template`, or values for templates that Drover makes. */
export type ReleasedValues = z.infer<typeof releasedValues>;
