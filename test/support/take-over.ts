import { expect } from "vitest";
import { memoryDatabase } from "../../sandbox/memory/database.ts";
import { memoryStore } from "../../sandbox/memory/store.ts";
import { noteIdentity } from "../../scripts/format-fixture/compute-history.ts";
import { Cloud } from "./cloud.ts";
import { storedFixture } from "./stored-fixture.ts";

/** Not the fixture's, so that no test can come to depend on what the simulator draws. */
const SEED = 77;

const translate = (value, pairs) =>
  JSON.parse(pairs.reduce((json, [from, to]) => json.replaceAll(from, to), JSON.stringify(value)));

/**
 * Today's engine, at the moment when a fixture was written. Compute is rebuilt from the calls that the release of that
 * day made, so today's decisions play no part in it. It relies only on the simulator taking those calls as it did, and
 * as long over them. On the wire, VMs and operations go by the names and ids that the records know.
 */
export async function takeOver(format: number): Promise<Cloud> {
  const fixture = storedFixture(format);
  const { startedAt, endedAt, writes, identities: recorded } = fixture.computeHistory();
  const database = memoryDatabase();
  const identities = {};
  const cloud = new Cloud({
    seed: SEED,
    startTime: new Date(startedAt).toISOString(),
    store: memoryStore(database),
    onVmChange: (change) => noteIdentity(identities, change),
  });
  const vmAliases = () =>
    Object.entries(identities).flatMap(([group, seen]) => seen.map((own, index) => [own, recorded[group][index]]));
  const reversed = (pairs) => pairs.map((pair) => pair.toReversed());
  const { transport } = cloud.world.apis;

  const aliases = [];
  for (const { at, request, operation } of writes) {
    await cloud.advance(at - cloud.now);
    const answer = await transport(translate(request, reversed(vmAliases())));
    expect(answer, request.path).toMatchObject({ status: 200 });
    aliases.push([answer.body.name, operation]);
  }
  await cloud.advance(endedAt - cloud.now);
  aliases.push(...vmAliases().filter(([own, known]) => known && own !== known));

  cloud.world.apis.transport = async (request) =>
    translate(await transport(translate(request, reversed(aliases))), aliases);
  await fixture.fillMemory(database);
  cloud.forget();
  return cloud;
}
