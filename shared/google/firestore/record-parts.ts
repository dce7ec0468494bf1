import { createHash } from "node:crypto";
import { gunzipSync, gzipSync } from "node:zlib";
import type { GroupRecord } from "../../model/record.ts";
import type { StoredJson } from "../../model/upgrade.ts";

// A record is stored as four sections, which grow and change apart from each other. A small section is JSON text in
// the group's own document. A large one is compressed into parts, which are named by their content and never change.

const SECTIONS = ["instances", "vms", "roster", "rest"] as const;
type Section = (typeof SECTIONS)[number];

const MAX_INLINE_BYTES = 32_000;
/** A document holds 1 MiB, its name included. */
const MAX_PART_BYTES = 900_000;

export interface PackedRecord {
  record: Partial<Record<Section, string>>;
  /** Part names, in order. */
  parts: Partial<Record<Section, string[]>>;
}

/** `stored` names the parts that exist already. Only the others are compressed, and given in `added`. */
export function packRecord(record: GroupRecord, stored: string[]): PackedRecord & { added: Map<string, Buffer> } {
  const { intent, live, status } = record;
  const sections: Record<Section, unknown> = {
    instances: intent.instances,
    vms: status.instances,
    roster: live.roster,
    rest: {
      ...record,
      intent: { ...intent, instances: {} },
      live: { ...live, roster: {} },
      status: { ...status, instances: [] },
    },
  };
  const packed: PackedRecord = { record: {}, parts: {} };
  const added = new Map<string, Buffer>();
  for (const section of SECTIONS) {
    const json = JSON.stringify(sections[section]);
    if (Buffer.byteLength(json) <= MAX_INLINE_BYTES) {
      packed.record[section] = json;
      continue;
    }
    const address = createHash("sha256").update(json).digest("hex").slice(0, 32);
    const names = stored.filter((name) => name.startsWith(address));
    if (names.length === 0) {
      const compressed = gzipSync(json);
      for (let start = 0; start < compressed.length; start += MAX_PART_BYTES) {
        const name = `${address}-${names.length}`;
        names.push(name);
        added.set(name, compressed.subarray(start, start + MAX_PART_BYTES));
      }
    }
    packed.parts[section] = names;
  }
  return { ...packed, added };
}

export function packedBytes(json: string): number {
  return gzipSync(json).length;
}

export function partNames({ parts }: PackedRecord): string[] {
  return SECTIONS.flatMap((section) => parts[section] ?? []);
}

/** Gives the record in the format that it was stored in, so this must read the sections of every earlier format. */
export function unpackRecord({ record, parts }: PackedRecord, partNamed: (name: string) => Uint8Array): StoredJson {
  function read<Value>(section: Section): Value {
    return JSON.parse(record[section] ?? gunzipSync(Buffer.concat((parts[section] ?? []).map(partNamed))).toString());
  }
  const rest = read<StoredJson & Record<"intent" | "live" | "status", object>>("rest");
  const status = { ...rest.status, instances: read("vms") };
  const instances = read("instances");
  const sections =
    rest.format === 1
      ? { status, instances }
      : { status, intent: { ...rest.intent, instances }, live: { ...rest.live, roster: read("roster") } };
  return { ...rest, ...sections };
}
