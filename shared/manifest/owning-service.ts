/** Why Drover must leave a group alone, going by the names that these services give theirs. */
export function owningService(name: string): string | undefined {
  if (/^gk[e3]-.+-grp$/.test(name)) return "GKE owns this group as a node pool, and would undo any change to it";
  if (/^dataproc-/.test(name))
    return "Dataproc owns this group as a cluster's workers, and would undo any change to it";
  return undefined;
}
