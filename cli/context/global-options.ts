import { DEFAULT_DATABASE } from "../../shared/google/firestore/layout.ts";
import { LOCATION, PROJECT } from "../../shared/manifest/names.ts";
import { TEAM_NAME } from "../../shared/model/team-name.ts";
import { InputError } from "../errors/errors.ts";
import type { Io } from "../terminal/io.ts";
import type { GlobalOptions } from "./context.ts";

export type GlobalFlags = Omit<GlobalOptions, "database" | "endpoint" | "actor"> & { database?: string };

/** GitHub Actions, GitLab, Buildkite, CircleCI and Azure Pipelines. */
const CI_ACTORS = [
  "GITHUB_ACTOR",
  "GITLAB_USER_LOGIN",
  "BUILDKITE_BUILD_CREATOR_EMAIL",
  "CIRCLE_USERNAME",
  "BUILD_REQUESTEDFOREMAIL",
];

const A_PROJECT = "a project id such as shop-prod";

/**
 * The flags, completed from the environment. An unset shell variable must not select nothing, or another deployment.
 * They are checked here and not while parsing, so that an `-o json` further along the line still counts.
 */
export function globalOptions(flags: GlobalFlags, env: Io["env"]): GlobalOptions {
  check("--project", flags.project, PROJECT, A_PROJECT);
  check("--location", flags.location, LOCATION, "a zone or region such as us-central1-a or us-central1");
  check("--drover-project", flags.droverProject, PROJECT, A_PROJECT);
  check("--billing-project", flags.billingProject, PROJECT, A_PROJECT);
  check("--database", flags.database, /\S/, "the name of a Firestore database");
  const team = flags.team ?? (env.DROVER_TEAM || undefined);
  check(flags.team === undefined ? "DROVER_TEAM" : "--team", team, TEAM_NAME, "a team's name such as shop-dev");
  return {
    ...flags,
    team,
    actor: CI_ACTORS.map((name) => env[name]).find(Boolean),
    droverProject: flags.droverProject ?? (env.DROVER_PROJECT || undefined),
    database: flags.database ?? (env.DROVER_DATABASE || DEFAULT_DATABASE),
    endpoint: env.DROVER_ENDPOINT,
  };
}

function check(flag: string, value: string | undefined, form: RegExp, wanted: string): void {
  if (value !== undefined && !form.test(value))
    throw new InputError(`${flag} is "${value}", but it must be ${wanted}.`);
}
