export const TEAM_NAME = /^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$/;

/** The team whose topic this is. It takes the topic's bare name, its path or an event's source. */
export function teamOfTopic(topic: string): string | undefined {
  const name = /(?:^|\/topics\/)drover-team-([^/]+)$/.exec(topic)?.[1];
  return name !== undefined && TEAM_NAME.test(name) ? name : undefined;
}
