import { Hono } from "hono";
import * as z from "zod";
import { REGION, ZONE } from "../../shared/manifest/names.ts";
import { TOPICS } from "../../shared/model/commands.ts";
import { DAY, durationMs } from "../../shared/time/duration.ts";
import { parseOrRefuse, Refusal } from "../apis/refusal.ts";
import { faultSchema } from "../compute/core/faults.ts";
import { durationSchema, messageFaultSchema } from "../memory/message-faults.ts";
import type { World } from "../world.ts";
import { readJson } from "./read-body.ts";

const MAX_ADVANCE_DAYS = 366;

const clockRequest = z.strictObject({ advance: durationSchema });
const loadRequest = z.strictObject({
  group: z.string().regex(/^[^/]+\/[^/]+\/[^/]+$/, "Write the group as project/location/name"),
  vms: z.number().min(0).max(100_000),
});
const anyFault = z.discriminatedUnion("type", [...messageFaultSchema.options, ...faultSchema.options], {
  error: () => `Use one of ${faultTypes().join(", ")}`,
});
const commandTopic = z
  .enum([TOPICS.groups, TOPICS.instances, TOPICS.rollouts, TOPICS.schedules])
  .or(z.templateLiteral(["drover-team-", z.string()]));
const journalQuery = z.strictObject({
  subject: z.string().optional(),
  by: z.string().optional(),
  kind: z.enum(["command", "drift", "event", "saving"]).optional(),
  since: z.number().optional(),
  until: z.number().optional(),
  limit: z.int().min(1),
});

function faultTypes(): string[] {
  return [...messageFaultSchema.options, ...faultSchema.options].map(({ shape }) => shape.type.value);
}

/** The routes under /sandbox, which Google Cloud does not have. */
export function controlRoutes(world: World): Hono {
  const routes = new Hono();
  const time = (): { now: string } => ({ now: new Date(world.now).toISOString() });

  routes.get("/calls", (context) => context.json(world.simulator.calls));
  routes.delete("/calls", (context) => {
    world.simulator.resetCalls();
    return context.json([]);
  });

  routes.get("/clock", (context) => context.json(time()));
  routes.post("/clock", async (context) => {
    const ms = durationMs(parseOrRefuse(clockRequest, await readJson(context)).advance);
    if (ms > MAX_ADVANCE_DAYS * DAY) throw new Refusal(400, `advance: At most ${MAX_ADVANCE_DAYS}d at a time`);
    await world.advance(ms);
    return context.json(time());
  });

  routes.post("/faults", async (context) => {
    const fault = parseOrRefuse(anyFault, await readJson(context));
    if (
      "vm" in fault &&
      "group" in fault &&
      !world.simulator.vmsOf(fault.group).some(({ name }) => name === fault.vm)
    ) {
      throw new Refusal(400, `vm: ${fault.group} has no VM called ${fault.vm}`);
    }
    // A fault in a place that cannot exist would never strike, and the rehearsal would pass for nothing.
    if ("zone" in fault && fault.zone !== undefined && !ZONE.test(fault.zone)) {
      throw new Refusal(400, "zone: Write a zone, such as us-central1-a");
    }
    if ("region" in fault && fault.region !== undefined && !REGION.test(fault.region)) {
      throw new Refusal(400, "region: Write a region, such as us-central1");
    }
    world.addFault(fault);
    return context.json(fault);
  });
  routes.delete("/faults", (context) => {
    world.addFault({ type: "clear" });
    return context.json({});
  });

  routes.post("/load", async (context) => {
    const load = parseOrRefuse(loadRequest, await readJson(context));
    world.simulator.setLoad(load.group, load.vms);
    return context.json(load);
  });

  routes.get("/events", (context) => context.json(world.events));

  routes.post("/store/:method", async (context) => {
    const { args } = parseOrRefuse(
      z.object({ args: z.array(z.unknown()).default([]) }),
      (await readJson(context)) ?? {},
    );
    return context.json({ result: await readStore(world, context.req.param("method"), args) });
  });

  return routes;
}

function readStore({ store }: World, method: string, args: unknown[]): Promise<unknown> {
  switch (method) {
    case "load":
      return store.load(...parseOrRefuse(z.tuple([z.string()]), args));
    case "getReceipt":
      return store.getReceipt(...parseOrRefuse(z.tuple([commandTopic, z.string()]), args));
    case "summaries":
      return store.summaries(parseOrRefuse(z.array(z.string().nullable()), args)[0] ?? undefined);
    case "loadPipeline":
      return store.pipelines.load(...parseOrRefuse(z.tuple([z.string()]), args));
    case "pipelines":
      return store.pipelines.summaries();
    case "listGroups":
      return store.listGroups(parseOrRefuse(z.array(z.string().nullable()), args)[0] ?? undefined);
    case "readJournal":
      return store.readJournal(...parseOrRefuse(z.tuple([journalQuery]), args));
    case "getHeartbeat":
      return store.getHeartbeat();
    default:
      throw new Refusal(
        404,
        "The store can be read with load, getReceipt, summaries, loadPipeline, pipelines, listGroups, readJournal and getHeartbeat",
      );
  }
}
