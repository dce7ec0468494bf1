export function countOf(count: number, noun = "VM"): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** A list that stays readable when it has thousands of items, such as "web-a, web-b and 7 more". */
export function listOf(items: readonly string[], most = 5): string {
  const rest = items.length - most;
  return rest > 0 ? `${items.slice(0, most).join(", ")} and ${rest} more` : items.join(", ");
}

export function namesOf(items: readonly { name: string }[]): string[] {
  return items.map((item) => item.name);
}

export function isoTime(at: number): string {
  return new Date(at).toISOString().replace(".000Z", "Z");
}
