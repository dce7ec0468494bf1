import { HANDLERS } from "../../functions/handlers.ts";
import { TOPICS, teamTopic } from "../../shared/model/commands.ts";
import type { Deployment } from "./deployment.ts";
import { failed, ok, type Verdict, warning } from "./finding.ts";

const COMMAND_TOPICS = [TOPICS.groups, TOPICS.instances, TOPICS.rollouts, TOPICS.schedules];
const PUBLISH = "pubsub.topics.publish";

export interface Subscription {
  topic?: string;
  pushConfig?: { pushEndpoint?: string };
}

export async function checkTopics(deployment: Deployment): Promise<Verdict> {
  const get = <Body>(...names: string[]): Promise<Body | undefined> =>
    deployment.read<Body>({ service: "pubsub", path: `/v1/${deployment.pathTo(...names)}` });

  const topics = Object.values(TOPICS);
  const missing = await filterAsync(topics, async (topic) => !(await get("topics", topic)));
  if (missing.length > 0) return failed(`${deployment.project} lacks ${missing.join(", ")}.`, deployment.redeploy);

  const unsubscribed = await filterAsync(Object.entries(HANDLERS), async ([name, { topic }]) => {
    const subscription = await get<Subscription>("subscriptions", `drover-${name}`);
    return !subscription?.pushConfig?.pushEndpoint || !subscription.topic?.endsWith(`/${topic}`);
  });
  if (unsubscribed.length > 0) {
    const names = unsubscribed.map(([, { topic }]) => topic).join(", ");
    return failed(`No subscription delivers ${names} to its function.`, deployment.redeploy);
  }
  return ok(`All ${topics.length} exist, and each function is subscribed.`);
}

export async function checkPublishing(deployment: Deployment, team?: string): Promise<Verdict> {
  const denied = await filterAsync(team ? [teamTopic(team)] : COMMAND_TOPICS, async (topic) => {
    const held = await deployment.read<{ permissions?: string[] }>({
      service: "pubsub",
      path: `/v1/${deployment.pathTo("topics", topic)}:testIamPermissions`,
      body: { permissions: [PUBLISH] },
    });
    return !held?.permissions?.includes(PUBLISH);
  });
  if (denied.length === 0)
    return ok(team ? `You may send the commands of team ${team}.` : "You may send every command.");
  return warning(
    `You may not send commands to ${denied.join(", ")}.`,
    `If you need to, add yourself to the ${team ? "team" : "module"}'s \`publishers\` and deploy again.`,
  );
}

async function filterAsync<Item>(items: Item[], test: (item: Item) => Promise<boolean>): Promise<Item[]> {
  const passed = await Promise.all(items.map(test));
  return items.filter((_, index) => passed[index]);
}
