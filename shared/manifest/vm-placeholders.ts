/** In a check's query, these stand for the VMs being judged: their names, and their numeric ids. */
export const VM_NAMES = "${instances}";
export const VM_IDS = "${instanceIds}";

export function selectsVms(promql: string): boolean {
  return promql.includes(VM_NAMES) || promql.includes(VM_IDS);
}
