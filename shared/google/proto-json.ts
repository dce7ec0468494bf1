/** What this needs of a protobufjs message type. A field of a scalar or enum type has no `fields`. */
export interface ProtoType {
  fields?: Record<string, { repeated: boolean; map: boolean; resolvedType: ProtoType | null }>;
}

type Json = Record<string, unknown>;

/**
 * Turns a decoded message back into what the API sent, without the `_field` markers and the empty lists and maps that
 * the library adds. It follows the type, since a user's own metadata key may look like a marker.
 */
export function asSent(value: unknown, type: ProtoType | null): unknown {
  if (!type?.fields) return value;
  const sent: Json = {};
  for (const [name, item] of Object.entries(value as Json)) {
    const field = type.fields[name];
    if (!field || item === null) continue;
    if (!field.repeated && !field.map) {
      sent[name] = asSent(item, field.resolvedType);
      continue;
    }
    const entries = Object.entries(item as Json).map(([key, each]) => [key, asSent(each, field.resolvedType)]);
    if (entries.length > 0) sent[name] = field.map ? Object.fromEntries(entries) : entries.map(([, each]) => each);
  }
  return sent;
}

/** The library drops unknown fields, nulls and empty lists, and sends a null in a map as the text "null". */
export function survivesEncoding(value: unknown, type: ProtoType | null): boolean {
  if (value === null) return false;
  const fields = type?.fields;
  if (!fields || value === undefined) return true;
  return Object.entries(value as Json).every(([name, item]) => {
    const field = fields[name];
    if (item === undefined) return true;
    if (!field || item === null) return false;
    const items = field.repeated || field.map ? Object.values(item as Json) : [item];
    return items.length > 0 && items.every((each) => survivesEncoding(each, field.resolvedType));
  });
}
