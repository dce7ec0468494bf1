import { type Teams, teamsSchema } from "../../shared/model/teams.ts";
import type { Context } from "../context/context.ts";
import { InputError } from "../errors/errors.ts";
import { readInput, refuseProblems } from "./files.ts";

export async function readTeams(context: Context, file: string): Promise<Teams> {
  const { documents, problems } = await readInput(context, { file: [file] });
  refuseProblems(problems);
  const [document, ...others] = documents;
  if (!document || others.length > 0) throw new InputError(`${file} must hold one map of teams by name`);
  const { data = {}, error } = teamsSchema.safeParse(document.value);
  refuseProblems(
    (error?.issues ?? []).map(({ path: at, message }) => {
      const path = at.filter((part) => typeof part !== "symbol");
      return { file: document.file, ...document.locate(path), path, message };
    }),
  );
  return data;
}
