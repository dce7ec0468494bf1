import type { GroupId } from "../../manifest/group-id.ts";
import { fullUrl } from "../../manifest/links.ts";
import type { Defaults } from "../gather.ts";
import { linkTo, placeIn, UNSTATED } from "../kinds.ts";
import {
  asText,
  type Fields,
  fieldsOf,
  isFields,
  isUserMap,
  listOf,
  mapFields,
  textOf,
  Unresolved,
  valueAt,
} from "../values.ts";
import { pathOf, pulumiKind } from "./resource.ts";

const FIX = "Convert the output of pulumi stack export, or write the value out";
/** Bounds on a program whose variables multiply one another. Compute allows a metadata value this long. */
const MAX_TEXT_LENGTH = 256 * 1024;
const MAX_STEPS = 10_000;
const MAX_CHAIN_LENGTH = 50;

/** Works out a Pulumi YAML program's `${...}` expressions, as far as that can be done without running it. */
export class Program {
  private readonly program: Fields;
  private readonly config: Fields;
  private readonly defaults: Defaults;
  private readonly chain: string[] = [];
  /** Spent on the outermost expression in `chain`. */
  private steps = 0;

  constructor(program: Fields, stackConfig: Fields, defaults: Defaults) {
    this.program = program;
    this.defaults = defaults;
    const declared = mapFields(fieldsOf(program.config ?? program.configuration), (entry) =>
      isFields(entry) ? (entry.value ?? entry.default ?? null) : entry,
    );
    const set = Object.entries(stackConfig).map(([key, value]) => [key.replace(`${asText(program.name)}:`, ""), value]);
    this.config = { ...declared, ...Object.fromEntries(set) };
  }

  evaluate(value: unknown): unknown {
    if (this.chain.length > 0 && ++this.steps > MAX_STEPS)
      return new Unresolved(`takes more than ${MAX_STEPS} steps to work out. ${FIX}`);
    if (typeof value === "string") return this.interpolate(value);
    if (Array.isArray(value)) return value.map((item) => this.evaluate(item));
    if (!isFields(value)) return value;
    const [name = ""] = Object.keys(value);
    if (name.startsWith("fn::")) return this.call(name, value[name]);
    return mapFields(value, (child, key) => (isUserMap(key) ? literal(this.evaluate(child)) : this.evaluate(child)));
  }

  /** The resource's project and location, or else its provider's. */
  placeOf(resource: Fields): Partial<GroupId> {
    const [providerName = ""] = pathOf(asText(valueAt(resource, "options", "provider")).slice("${".length, -1));
    const provider = valueAt(this.program, "resources", providerName);
    const setting = (name: string): string | undefined => {
      const stated = valueAt(resource, "properties", name) ?? valueAt(provider, "properties", name);
      return textOf(this.evaluate(stated ?? this.config[`gcp:${name}`]));
    };
    return {
      project: setting("project") ?? this.defaults.project,
      location: setting(pulumiKind(resource.type)?.scope === "zones" ? "zone" : "region"),
    };
  }

  /** The name in Compute. Undefined if Pulumi makes one up. */
  nameOf(resource: Fields): unknown {
    const id = this.evaluate(valueAt(resource, "options", "import") ?? valueAt(resource, "get", "id"));
    return this.evaluate(valueAt(resource, "properties", "name")) ?? placeIn(textOf(id)).name;
  }

  private interpolate(text: string): unknown {
    const whole = /^\$\{([^{}]+)\}$/.exec(text)?.[1];
    if (whole) return this.lookUp(whole);
    // Splitting on a pattern with one group leaves the matches at the odd positions.
    const pieces = text.split(/(\$\$|\$\{[^{}]+\})/).map((piece, index) => {
      if (index % 2 === 0) return piece;
      return piece === "$$" ? "$" : this.lookUp(piece.slice("${".length, -1));
    });
    return joined(pieces, "");
  }

  private call(name: string, argument: unknown): unknown {
    if (name === "fn::secret") return this.evaluate(argument);
    if (name !== "fn::join" && name !== "fn::select")
      return new Unresolved(`uses ${name}, which only Pulumi can run. ${FIX}`);
    const [first, items] = listOf(this.evaluate(argument));
    if (first instanceof Unresolved) return first;
    if (items instanceof Unresolved) return items;
    if (name === "fn::join") return joined(listOf(items), asText(first));
    return (
      listOf(items)[Number(asText(first))] ??
      new Unresolved(`selects item ${asText(first)}, which its list does not have`)
    );
  }

  private lookUp(expression: string): unknown {
    if (this.chain.includes(expression) || this.chain.length >= MAX_CHAIN_LENGTH) {
      return new Unresolved(`refers to \${${expression}}, which depends on itself or on too long a chain of others`);
    }
    if (this.chain.length === 0) this.steps = 0;
    this.chain.push(expression);
    const value = this.valueOf(expression);
    this.chain.pop();
    return value ?? new Unresolved(`refers to \${${expression}}, which has no value until Pulumi runs. ${FIX}`);
  }

  private valueOf(expression: string): unknown {
    const [name = "", ...path] = pathOf(expression);
    const resource = valueAt(this.program, "resources", name);
    if (isFields(resource)) return this.attribute(name, resource, path);
    if (name === "pulumi") return path[0] === "project" ? this.program.name : undefined;

    const variable = valueAt(this.program, "variables", name);
    if (variable !== undefined) return descend(this.evaluate(variable), path);
    if (Object.hasOwn(this.config, name)) return descend(this.config[name], path);
    const resources = Object.keys(fieldsOf(this.program.resources)).slice(0, 10).join(", ");
    return new Unresolved(
      `refers to \${${expression}}, but the program has no "${name}". Its resources are ${resources}`,
    );
  }

  private attribute(label: string, resource: Fields, [attribute = "id", ...path]: string[]): unknown {
    const stated = valueAt(resource, "properties", attribute);
    if (stated !== undefined) return descend(this.evaluate(stated), path);
    const kind = pulumiKind(resource.type);
    if (!kind) return undefined;
    if (attribute === "project") return this.placeOf(resource).project;
    if (attribute === "zone" || attribute === "region") return this.placeOf(resource).location;
    if (!["name", "id", "selfLink", "selfLinkUnique"].includes(attribute)) return undefined;

    const name = this.nameOf(resource) ?? new Unresolved(`refers to ${label}, which Pulumi names at random. ${FIX}`);
    if (attribute === "name" || typeof name !== "string") return name;
    const link = linkTo(kind, { ...this.placeOf(resource), name });
    return attribute === "id" ? link : fullUrl(link);
  }
}

function descend(value: unknown, path: string[]): unknown {
  return value instanceof Unresolved ? value : valueAt(value, ...path);
}

function joined(pieces: unknown[], separator: string): string | Unresolved {
  const unresolved = pieces.find((piece) => piece instanceof Unresolved);
  if (unresolved) return unresolved;
  if (pieces.some((piece) => typeof piece === "object")) return new Unresolved("puts a list or a map inside text");
  const length = pieces.reduce<number>((sum, piece) => sum + asText(piece).length + separator.length, 0);
  return length > MAX_TEXT_LENGTH
    ? new Unresolved(`is over ${MAX_TEXT_LENGTH} characters long`)
    : pieces.join(separator);
}

/** A link in metadata is plain text to Drover, so nothing completes it later. */
function literal(map: unknown): unknown {
  const isIncomplete = (value: unknown): boolean =>
    new RegExp(`(projects/${UNSTATED}/(global|regions|zones)|/(regions|zones)/${UNSTATED})/`).test(asText(value));
  const why = "holds the link of a resource whose project or location is not stated. Pass --project, or set them on it";
  return isFields(map) ? mapFields(map, (value) => (isIncomplete(value) ? new Unresolved(why) : value)) : map;
}
