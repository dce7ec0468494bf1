// Compute's `eq` filters take an RE2 expression that must match the whole field.

/** This many names of the greatest length still fit in a URL. */
const MAX_EXACT_NAMES = 50;

/** Matches every one of `names`, and perhaps others. Undefined when they have nothing in common. */
export function nameFilter(names: string[]): string | undefined {
  if (names.length <= MAX_EXACT_NAMES) return `name eq "(${names.map(literal).join("|")})"`;
  const prefix = names.reduce(commonPrefix);
  return prefix ? `name eq "${literal(prefix)}.*"` : undefined;
}

export function requestIdFilter(requestId: string): string {
  return `clientOperationId eq "${literal(requestId)}"`;
}

export function targetFilter(managerName: string): string {
  return `targetLink eq ".*/instanceGroupManagers/${literal(managerName)}"`;
}

/** No name that Compute accepts has other characters, so a wildcard is safe and needs no escaping. */
function literal(name: string): string {
  return name.replace(/[^\w-]/g, ".");
}

function commonPrefix(first: string, second: string): string {
  let length = 0;
  while (length < first.length && first[length] === second[length]) length++;
  return first.slice(0, length);
}
