import { nameOf } from "../../shared/manifest/links.ts";
import { teamTopic } from "../../shared/model/commands.ts";
import { type TeamRule, teamsSchema } from "../../shared/model/teams.ts";
import { listOf } from "../../shared/model/wording.ts";
import { MAX_LISTED } from "../terminal/words.ts";
import type { Deployment } from "./deployment.ts";
import { failed, ok, skipped, type Verdict } from "./finding.ts";
import { type CloudFunction, type Policy, TEAMS_FUNCTION } from "./functions.ts";
import type { Subscription } from "./topics.ts";

/** Each team's topic must reach the one function that applies its rule, and have exactly the rule's publishers. */
export async function checkTeams(deployment: Deployment, functions: CloudFunction[]): Promise<Verdict> {
  const rules = functions[0]?.serviceConfig?.environmentVariables?.DROVER_TEAMS || "{}";
  const teams = Object.entries(teamsSchema.parse(JSON.parse(rules)));
  if (teams.length === 0) return skipped("The deployment has no teams.");
  const { state = "missing", serviceConfig } = functions.find(({ name }) => nameOf(name) === TEAMS_FUNCTION) ?? {};
  if (state !== "ACTIVE") return failed(`${TEAMS_FUNCTION} is ${state.toLowerCase()}.`, deployment.redeploy);

  const found = await Promise.all(teams.map(([name, rule]) => problemOf(deployment, name, rule, serviceConfig?.uri)));
  const problems = found.filter((problem) => problem !== undefined);
  if (problems.length > 0) return failed(`${problems.join("; ")}.`, `${deployment.deployAgain} to put that right.`);
  return ok(
    `Each has its topic, subscription and publishers: ${listOf(
      teams.map(([name]) => name),
      MAX_LISTED,
    )}.`,
  );
}

async function problemOf(
  deployment: Deployment,
  name: string,
  rule: TeamRule,
  uri?: string,
): Promise<string | undefined> {
  const topic = teamTopic(name);
  const read = <Body>(kind: string, verb = ""): Promise<Body | undefined> =>
    deployment.read<Body>({ service: "pubsub", path: `/v1/${deployment.pathTo(kind, topic)}${verb}` });
  const [policy, subscription] = await Promise.all([
    read<Policy>("topics", ":getIamPolicy"),
    read<Subscription>("subscriptions"),
  ]);
  if (!policy) return `the topic ${topic} is missing`;
  // The function reads the team from this path, so another path would be another team's rule.
  const path = `projects/${deployment.project}/topics/${topic}`;
  if (subscription?.topic !== path || subscription.pushConfig?.pushEndpoint !== `${uri}/${path}`) {
    return `no subscription delivers ${topic} to ${TEAMS_FUNCTION} under its own name`;
  }
  const granted = (policy.bindings ?? []).flatMap(({ role, members = [] }) =>
    role === "roles/pubsub.publisher" ? members : [],
  );
  const without = (some: string[], others: string[]): string[] =>
    some.filter((one) => !others.some((other) => other.toLowerCase() === one.toLowerCase()));
  const [extra, lacking] = [without(granted, rule.publishers ?? []), without(rule.publishers ?? [], granted)];
  if (extra.length > 0) return `${listOf(extra)} may publish on ${topic}, which its rule does not say`;
  return lacking.length > 0 ? `${listOf(lacking)} may not publish on ${topic}` : undefined;
}
