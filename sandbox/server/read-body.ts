import type { Context } from "hono";
import { Refusal } from "../apis/refusal.ts";

/** Whatever the content type says, since `curl -d` calls JSON a form. An empty body is undefined. */
export async function readJson(context: Context): Promise<unknown> {
  const text = await context.req.text();
  if (text.trim() === "") return undefined;
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Refusal(400, `The body is not JSON: ${(error as Error).message}`);
  }
}
