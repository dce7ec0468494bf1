import type { GroupId } from "../../manifest/group-id.ts";
import { asText, type Fields, fieldsOf, listOf, textAt, textOf, valueAt } from "../values.ts";
import { callsTo, type InstanceKey, keySuffix, type Step, stepsOf, type TerraformResource } from "./resources.ts";

/** Where an expression stands: its module instance, and the instance of the block that holds it. */
interface Scope {
  calls: Step[];
  key?: InstanceKey;
  forEach?: unknown;
}

/** The resources that an expression leads to. */
export interface Trail {
  resources: Set<TerraformResource>;
  /** Local values on the way, which a plan does not describe. */
  locals: string[];
  /** It leads to a resource or a data source, of any kind. */
  readsResource: boolean;
  /** An index was taken to be plain `count.index` or `each.key`; a plan does not show arithmetic on one. */
  matchedByKey: boolean;
}

/** A plan's `configuration`, which tells what each expression refers to, but not what it does with it. */
export class Configuration {
  private readonly configuration: Fields;
  /** By name, and again by name with its key, so that thousands of configs each find their disk at once. */
  private readonly instances = new Map<string, TerraformResource[]>();
  /** Module calls with `count` or `for_each`. The configuration omits those when they refer to nothing. */
  private readonly repeatedCalls = new Set<string>();

  constructor(plan: Fields, resources: TerraformResource[]) {
    this.configuration = fieldsOf(plan.configuration);
    for (const resource of resources) {
      for (const address of new Set([resource.name, resource.name + keySuffix(resource.key)])) {
        const instances = this.instances.get(address) ?? [];
        instances.push(resource);
        this.instances.set(address, instances);
      }
      const calls = callsTo(resource.module);
      for (const [index, call] of calls.entries()) {
        if (call.key !== undefined) this.repeatedCalls.add(namesOf(calls.slice(0, index + 1)));
      }
    }
  }

  blockOf(resource: TerraformResource): Fields {
    const blocks = listOf(this.moduleAt(callsTo(resource.module)).resources).map(fieldsOf);
    return blocks.find((block) => block.address === resource.name) ?? {};
  }

  /** Whether the resource's block sets the argument at a dotted path. */
  sets(resource: TerraformResource, path: string): boolean {
    let found = [this.blockOf(resource).expressions];
    for (const name of path.split(".")) found = found.flatMap((block) => listOf(valueAt(block, name)));
    return found.length > 0;
  }

  /** The resource's project and location, or else the constants in its provider's block. */
  placeOf(resource: TerraformResource): Partial<GroupId> {
    const provider = textOf(this.blockOf(resource).provider_config_key) ?? "";
    const setting = (name: string): string | undefined =>
      textOf(resource.values[name]) ??
      textAt(this.configuration, "provider_config", provider, "expressions", name, "constant_value");
    return { project: setting("project"), location: setting(resource.kind?.scope === "zones" ? "zone" : "region") };
  }

  follow(expression: unknown, from: TerraformResource): Trail {
    const trail: Trail = { resources: new Set(), locals: [], readsResource: false, matchedByKey: false };
    const scope = { calls: callsTo(from.module), key: from.key, forEach: this.blockOf(from).for_each_expression };
    this.visit(expression, scope, undefined, { trail, seen: new Set() });
    return trail;
  }

  private moduleAt(calls: Step[]): Fields {
    const path = calls.flatMap((call) => ["module_calls", call.name, "module"]);
    return fieldsOf(valueAt(this.configuration, "root_module", ...path));
  }

  /** `picked` is the instance that an outer expression takes from this one's result. */
  private visit(expression: unknown, scope: Scope, picked: InstanceKey | undefined, walk: Walk): void {
    const references = mostSpecific(expression);
    const visited = JSON.stringify([references, scope.calls, scope.key, picked]);
    if (walk.seen.has(visited)) return;
    walk.seen.add(visited);

    const isIndexed = references.some((reference) => /^(count\.index|each\.key|each\.value)$/.test(reference));
    const key = isIndexed ? scope.key : picked;
    for (const reference of references) {
      const steps = stepsOf(reference);
      const [first, second] = steps;
      if (!first || !second) continue;
      if (first.name === "local") walk.trail.locals.push(`local.${second.name}`);
      else if (first.name === "var") this.visitVariable(second, scope, key, walk);
      else if (first.name === "module") this.visitModule(second, steps[2], scope, key, walk);
      else if (first.name !== "each") this.visitResource(steps, scope, key, walk);
      else if (second.name === "value") this.visit(scope.forEach, { calls: scope.calls }, scope.key, walk);
    }
    if (isIndexed) walk.trail.matchedByKey = true;
  }

  private visitVariable(variable: Step, { calls }: Scope, key: InstanceKey | undefined, walk: Walk): void {
    const call = calls.at(-1);
    if (!call) return;
    const outer = calls.slice(0, -1);
    const block = valueAt(this.moduleAt(outer), "module_calls", call.name);
    const scope = { calls: outer, key: call.key, forEach: valueAt(block, "for_each_expression") };
    this.visit(valueAt(block, "expressions", variable.name), scope, variable.key ?? key, walk);
  }

  private visitModule(
    call: Step,
    output: Step | undefined,
    scope: Scope,
    key: InstanceKey | undefined,
    walk: Walk,
  ): void {
    const block = fieldsOf(valueAt(this.moduleAt(scope.calls), "module_calls", call.name));
    const isRepeated = this.repeatedCalls.has(namesOf([...scope.calls, call]));
    const calls = [...scope.calls, { name: call.name, key: call.key ?? (isRepeated ? key : undefined) }];
    // After a computed index a plan does not say which output is read, so all of them are followed.
    for (const [name, each] of Object.entries(fieldsOf(valueAt(block, "module", "outputs")))) {
      if (output && output.name !== name) continue;
      this.visit(valueAt(each, "expression"), { calls }, output?.key ?? (isRepeated ? undefined : key), walk);
    }
  }

  private visitResource(steps: Step[], scope: Scope, key: InstanceKey | undefined, walk: Walk): void {
    const address = steps.slice(0, steps[0]?.name === "data" ? 3 : 2);
    const wanted = address.at(-1)?.key ?? key;
    const name = namesOf(address);
    walk.trail.readsResource ||= !/^(count|path|terraform)\./.test(name);
    for (const resource of this.instances.get(name + keySuffix(wanted)) ?? this.instances.get(name) ?? []) {
      const isWanted = wanted === undefined || resource.key === undefined || resource.key === wanted;
      if (isWanted && isIn(resource, scope.calls)) walk.trail.resources.add(resource);
    }
  }
}

interface Walk {
  trail: Trail;
  seen: Set<string>;
}

function namesOf(steps: Step[]): string {
  return steps.map((step) => step.name).join(".");
}

/** A call without a key stands for all of its instances. */
function isIn(resource: TerraformResource, calls: Step[]): boolean {
  const own = callsTo(resource.module);
  const matches = (call: Step, index: number): boolean =>
    own[index]?.name === call.name && (call.key === undefined || own[index]?.key === call.key);
  return own.length === calls.length && calls.every(matches);
}

/** A plan lists `a.b[0].id` along with `a.b[0]` and `a.b`. */
function mostSpecific(expression: unknown): string[] {
  const references = listOf(valueAt(expression, "references")).map(asText);
  const isExtended = (reference: string): boolean =>
    references.some((other) => other.startsWith(`${reference}.`) || other.startsWith(`${reference}[`));
  return references.filter((reference) => !isExtended(reference));
}
