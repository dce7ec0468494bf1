import { isObject, omit } from "../core/json.ts";
import { API_ROOT, projectNumber } from "../core/links.ts";
import type { Json } from "../core/types.ts";
import type { World } from "../group/world.ts";
import type { Call } from "./call.ts";

const BETA_ROOT = API_ROOT.replace("/v1/", "/beta/");
const FUTURE_MODE = "SOME_FUTURE_MODE";
const PROJECT_LINK = /(?<=www\.googleapis\.com\/compute\/v1\/projects\/)[^/"]+/g;

/** Inside the simulator a project goes by its id, whichever way the caller wrote it. */
export function withProjectIds(world: World, text: string): string {
  return text.replace(/(?<=projects\/)\d+(?=\/|$)/g, (number) => world.projectsByNumber.get(number) ?? number);
}

export function withStandardLinks(world: World, text: string): string {
  return withProjectIds(world, text).replaceAll(BETA_ROOT, API_ROOT);
}

function reorderZones(key: string, value: unknown): unknown {
  return key === "zones" && Array.isArray(value) ? value.toReversed() : value;
}

/** Values from an API newer than its client, in places where the caller did not set one. */
function addUnknownEnums(value: unknown): unknown {
  if (!isObject(value)) return value;
  if (value.kind === "compute#instanceGroupManager") {
    return { ...value, targetSizePolicy: { mode: FUTURE_MODE }, someFuturePolicy: { mode: "AUTOMATIC" } };
  }
  if (value.kind === "compute#autoscaler") {
    return { ...value, statusDetails: [{ type: "SOME_FUTURE_DETAIL", message: "Nothing is wrong." }] };
  }
  return value;
}

/** A made-up value that is sent back stands for the one that it hid. */
export function withoutUnknownEnums(body: Json): Json {
  const isMadeUp = isObject(body.targetSizePolicy) && body.targetSizePolicy.mode === FUTURE_MODE;
  return isMadeUp ? omit(body, ["targetSizePolicy"]) : body;
}

/** A copy of an answer as the caller gets it. */
export function toWire({ world, version, truthful }: Call, body: unknown): unknown {
  const odd = truthful ? [] : world.faults.all("odd-answers");
  const asks = (oddity: keyof (typeof odd)[number]): boolean => odd.some((fault) => fault[oddity]);
  const distort = (key: string, value: unknown): unknown => {
    const ordered = asks("reorderZones") ? reorderZones(key, value) : value;
    return asks("unknownEnums") ? addUnknownEnums(ordered) : ordered;
  };
  let text = JSON.stringify(body, odd.length > 0 ? distort : undefined);
  if (asks("projectNumbers")) text = text.replace(PROJECT_LINK, projectNumber);
  if (asks("betaLinks") || version === "beta") text = text.replaceAll(API_ROOT, BETA_ROOT);
  return JSON.parse(text);
}
