import { type Alias, isAlias, isMap, isScalar, isSeq, type ParsedNode, type Scalar, visit, type YAMLMap } from "yaml";
import { formatLimit, MAX_ALIAS_BYTES, MAX_ALIAS_VALUES, MAX_NESTING, MAX_PROBLEMS } from "../limits.ts";
import { type Path, printable } from "../problems.ts";
import { isFields } from "../values.ts";
import { type Fault, holdsText, PastLimit, type Place, REPEATED_KEY, TOO_DEEP } from "./source.ts";

export interface Placed {
  value: unknown;
  place: Place;
}

function scalarValue(node: Scalar.Parsed, path: Path): unknown {
  const { value, source } = node;
  if (value === null || typeof value === "string") return value;
  const isPlain = typeof value === "number" || typeof value === "boolean";
  return isPlain && !holdsText(path) ? value : source;
}

/**
 * Turns the documents of one file into plain values and their places. The library's own conversion searches the
 * document for each alias, which is quadratic, and forgets how numbers were typed.
 */
export class YamlValues {
  readonly faults: Fault[] = [];
  private readonly targets = new Map<Alias, ParsedNode | undefined>();
  private readonly expanded = { values: 0, bytes: 0 };
  private outermostAlias: Alias.Parsed | undefined;

  read(root: ParsedNode): Placed {
    const anchors = new Map<string, ParsedNode>();
    visit(root, {
      Node: (_key, node) => {
        if (isAlias(node)) this.targets.set(node, anchors.get(node.source));
        else if (node.anchor) anchors.set(node.anchor, node as ParsedNode);
      },
    });
    return this.node(root, [], root.range[0]);
  }

  private node(node: ParsedNode | null, path: Path, offset: number): Placed {
    if (path.length > MAX_NESTING) throw new PastLimit(TOO_DEEP, offset);
    this.countExpansion(node);
    if (isAlias(node)) return this.alias(node, path, offset);
    if (isMap(node)) return this.map(node, path, offset);
    if (!isSeq(node)) return { value: node && scalarValue(node, path), place: { offset } };

    const items = node.items.map((item, index) => this.node(item, [...path, index], item.range?.[0] ?? offset));
    const children = new Map(items.map(({ place }, index) => [index, place]));
    return { value: items.map(({ value }) => value), place: { offset, children } };
  }

  private alias(alias: Alias.Parsed, path: Path, offset: number): Placed {
    const target = this.targets.get(alias);
    const [start] = alias.range;
    const name = printable(alias.source);
    if (!target) {
      const fix = "define it earlier in the same document, or put text that starts with * in quotes";
      this.fault(path, start, `uses *${name}, but there is no anchor &${name}; ${fix}`);
      return { value: {}, place: { offset } };
    }
    if (target.range[0] <= start && start < target.range[1]) {
      throw new PastLimit(`uses *${name} inside the block that &${name} names, so it would never end`, start);
    }
    const outer = this.outermostAlias;
    this.outermostAlias = outer ?? alias;
    const placed = this.node(target, path, offset);
    this.outermostAlias = outer;
    return placed;
  }

  private map(node: YAMLMap.Parsed, path: Path, offset: number): Placed {
    const own = new Map<string, Placed>();
    const merged = new Map<string, Placed>();
    for (const { key, value } of node.items) {
      const keyOffset = key?.range?.[0] ?? offset;
      this.countExpansion(key);
      if (!isScalar(key)) {
        this.fault(path, keyOffset, "has a key that is not plain text; fill in any {{ }} placeholder, or quote it");
      } else if (key.source === "<<" && key.type === "PLAIN") {
        this.merge(value, path, keyOffset, merged);
      } else if (own.has(key.source)) {
        this.fault([...path, key.source], keyOffset, REPEATED_KEY);
      } else {
        own.set(key.source, this.node(value, [...path, key.source], keyOffset));
      }
    }
    const entries = [...merged, ...own];
    const children = new Map(entries.map(([name, { place }]) => [name, place]));
    return {
      value: Object.fromEntries(entries.map(([name, { value }]) => [name, value])),
      place: { offset, children },
    };
  }

  /** Of several merged blocks, the first to name a key wins. */
  private merge(node: ParsedNode | null, path: Path, offset: number, merged: Map<string, Placed>): void {
    for (const source of isSeq(node) ? node.items : [node]) {
      const { value, place } = this.node(source, path, offset);
      if (!isFields(value)) {
        this.fault(path, offset, "merges something that is not a block; write <<: *name, or <<: [*first, *second]");
        continue;
      }
      for (const [name, child] of Object.entries(value)) {
        if (!merged.has(name)) merged.set(name, { value: child, place: place.children?.get(name) ?? place });
      }
    }
  }

  private countExpansion(node: ParsedNode | null): void {
    if (!this.outermostAlias) return;
    this.expanded.values++;
    this.expanded.bytes += isScalar(node) ? node.source.length : 0;
    if (this.expanded.values <= MAX_ALIAS_VALUES && this.expanded.bytes <= MAX_ALIAS_BYTES) return;
    const limit = `${MAX_ALIAS_VALUES} keys and values, or ${formatLimit(MAX_ALIAS_BYTES)} of text`;
    throw new PastLimit(`has aliases that expand past the limit of ${limit}`, this.outermostAlias.range[0]);
  }

  private fault(path: Path, offset: number, message: string): void {
    // Inside an alias, the fault has been reported where it was typed.
    if (!this.outermostAlias && this.faults.length < MAX_PROBLEMS) this.faults.push({ path, offset, message });
  }
}
