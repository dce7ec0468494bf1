import type { Findings } from "../findings.ts";
import { linkedCollections, linkTo } from "../kinds.ts";
import { asText, type Fields, fieldsOf, isFields, isUserMap, listOf, textOf, Unresolved, valueAt } from "../values.ts";
import type { Configuration } from "./configuration.ts";
import type { TerraformResource } from "./resources.ts";

const PLACE = ["project", "zone", "region"];

/** Arguments that the provider or Compute fills in when the configuration leaves them out. */
const COMPUTED = new Set([
  ...PLACE,
  "deletion_policy",
  "target_size",
  "target_stopped_size",
  "target_suspended_size",
  "target_size_policy",
  "update_policy",
  "update_policy.max_surge_fixed",
  "update_policy.max_unavailable_fixed",
  "rolling_update_policy",
  "instance_lifecycle_policy",
  "standby_policy",
  "standby_policy.mode",
  "standby_policy.initial_delay_sec",
  "distribution_policy_zones",
  "distribution_policy_target_shape",
  "autoscaling_policy.cpu_utilization",
  // A group has one of these two, and older providers compute the other.
  "instance_template",
  "version",
]);

const FIX = "Apply the configuration and convert its state, or write the value out";

interface Planned {
  resource: TerraformResource;
  configuration: Configuration;
  findings: Findings;
}

/** A planned resource's arguments, with each link that only an apply would tell worked out from its reference. */
export function plannedArguments(planned: Planned): Fields {
  const { resource, configuration } = planned;
  const expressions = fieldsOf(configuration.blockOf(resource).expressions);
  const args = fillBlock(resource.values, resource.unknown, expressions, "", planned);
  // A size that the configuration does not set is Compute's, or an autoscaler's.
  const isSizeComputed = !resource.actions?.includes("create") && expressions.target_size === undefined;
  return isSizeComputed ? { ...args, target_size: undefined } : args;
}

function fillBlock(values: Fields, unknown: unknown, expressions: Fields, parent: string, planned: Planned): Fields {
  const filled = Object.entries(fieldsOf(unknown)).map(([name, mark]) => {
    const value = values[name];
    const expression = expressions[name];
    const path = `${parent}${name}`;
    if (!holdsUnknown(mark)) return [name, value];
    if (mark === true && COMPUTED.has(path) && isLeftOut(expression, planned)) return [name, undefined];
    // An autoscaler or a config is wherever its group is.
    if (PLACE.includes(path) && planned.resource.kind?.role !== "manager") return [name, undefined];
    if (!Array.isArray(mark) || mark.includes(true) || isUserMap(name)) {
      return [name, resolve(name, value, expression, planned)];
    }
    const blocks = listOf(value).map((item, index) => {
      const own = expressionsOf(fieldsOf(item), listOf(expression), name === "version" ? index : undefined);
      return fillBlock(fieldsOf(item), mark[index], own, `${path}.`, planned);
    });
    return [name, blocks];
  });
  return { ...values, ...Object.fromEntries(filled) };
}

/** What comes only from variables is known in a plan. So if the argument is unknown all the same, it came to null. */
function isLeftOut(expression: unknown, { configuration, resource }: Planned): boolean {
  if (expression === undefined || valueAt(expression, "constant_value") === null) return true;
  const { locals, readsResource } = configuration.follow(expression, resource);
  return listOf(valueAt(expression, "references")).length > 0 && locals.length === 0 && !readsResource;
}

/** The reader keeps whatever stands under `name` or `metadata` as text, so a mark may be the word. */
function holdsUnknown(mark: unknown): boolean {
  return typeof mark === "object" && mark !== null ? Object.values(mark).some(holdsUnknown) : asText(mark) === "true";
}

/** A plan sorts the blocks of a set, and leaves `dynamic` ones out of the configuration, so constants tell them apart. */
function expressionsOf(values: Fields, blocks: unknown[], index: number | undefined): Fields {
  const agrees = (block: unknown): boolean =>
    Object.entries(fieldsOf(block)).every(([name, expression]) => {
      const constant = valueAt(expression, "constant_value") ?? undefined;
      return constant === undefined || isFields(constant) || asText(constant) === asText(values[name]);
    });
  const candidates = blocks.filter(agrees);
  if (index !== undefined && candidates.includes(blocks[index])) return fieldsOf(blocks[index]);
  return candidates.length === 1 ? fieldsOf(candidates[0]) : {};
}

function resolve(name: string, knownPart: unknown, expression: unknown, planned: Planned): unknown {
  const { resource, configuration, findings } = planned;
  const collections = linkedCollections(name);
  if (collections.length === 0) return new Unresolved(`is not known until apply. ${FIX}`);
  if (expression === undefined) {
    return new Unresolved(`is not known until apply, and a plan does not show what a dynamic block refers to. ${FIX}`);
  }

  const trail = configuration.follow(expression, resource);
  const [local] = trail.locals;
  if (local) return new Unresolved(`is not known until apply, and a plan does not show what ${local} holds. ${FIX}`);
  const targets = [...trail.resources].filter(({ kind }) => kind && collections.includes(kind.collection));
  const [target, ...others] = targets;
  if (!target)
    return new Unresolved(`is not known until apply, and leads to none of the plan's ${collections[0]}. ${FIX}`);
  if (trail.matchedByKey) {
    findings.note(resource.name, `${name} is taken to refer to the instance with the same count index or for_each key`);
  }
  if (name === "target_pools") {
    findings.note(resource.name, "target_pools holds the pools it refers to; a plan hides any written out beside them");
    const knownPools = listOf(knownPart).filter((pool) => pool !== null);
    return [...knownPools, ...targets.map((pool) => linkOf(pool, configuration))];
  }
  if (others.length > 0) {
    const addresses = targets.slice(0, 3).map(({ source }) => source.label);
    return new Unresolved(`is not known until apply, and could be ${addresses.join(" or ")}. ${FIX}`);
  }
  return linkOf(target, configuration);
}

function linkOf(target: TerraformResource, configuration: Configuration): string | Unresolved {
  const name = textOf(target.values.name);
  if (name && target.kind) return linkTo(target.kind, { ...configuration.placeOf(target), name });
  const fix = "Apply the configuration and convert its state, or give it a fixed name";
  return new Unresolved(`refers to ${target.source.label}, whose name is not known until apply. ${fix}`);
}
