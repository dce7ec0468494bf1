import * as z from "zod";
import type { Context } from "../context/context.ts";
import { InputError } from "../errors/errors.ts";
import { readInput, refuseProblems } from "./files.ts";

const hookSecrets = z.record(z.string().regex(/^[-\w]{1,255}$/), z.string());

/** A parser's own message could quote a secret, so only its place is shown. */
export async function readHookSecrets(context: Context, file: string): Promise<Record<string, string>> {
  const { documents, problems } = await readInput(context, { file: [file] });
  const wanted = 'one map from secrets\' names to headers, such as {"patroni": "Basic ZGI6cHc="}';
  refuseProblems(problems.map((problem) => ({ ...problem, path: [], message: `cannot be read as ${wanted}` })));
  const { data } = hookSecrets.safeParse(documents[0]?.value);
  if (!data || documents.length > 1) throw new InputError(`${file} must hold ${wanted}`);
  return data;
}
