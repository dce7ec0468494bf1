import * as z from "zod";

/** One event on its way to one receiver. It travels on the wakeups topic, away from any group's pass. */
export const noticeSchema = z.object({
  type: z.literal("notify"),
  /** Names the receiver, and holds its URL. */
  secret: z.string(),
  attempt: z.int().min(1),
  event: z.looseObject({
    id: z.string(),
    type: z.string(),
    data: z.looseObject({
      group: z.string().optional(),
      pipeline: z.string().optional(),
      severity: z.enum(["info", "warning", "error"]),
      message: z.string(),
      by: z.string().optional(),
      note: z.string().optional(),
      next: z.string().optional(),
    }),
  }),
});

export type Notice = z.infer<typeof noticeSchema>;

export interface Notifier {
  /** Throws only if a failed attempt's retry could not be set. */
  deliver(notice: Notice): Promise<void>;
}
