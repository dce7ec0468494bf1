import type { GroupKey } from "../../shared/manifest/group-id.ts";
import { listOf } from "../../shared/model/wording.ts";
import type { GlobalOptions } from "../context/context.ts";
import { InputError } from "../errors/errors.ts";
import { MAX_LISTED } from "../terminal/words.ts";
import { groupPattern, matches } from "./find-group.ts";

/** `--allow-destroy`: bare, or with the groups that it covers. */
export type AllowDestroy = true | string[];

/** Those of `groups` that the flag covers. Each name must mean exactly one, so that it never covers a namesake. */
export function destroyable(flag: AllowDestroy | undefined, groups: GroupKey[], options: GlobalOptions): Set<GroupKey> {
  if (flag === true) return new Set(groups);
  const covered = (flag ?? []).flatMap((text) => {
    const pattern = groupPattern(text, options);
    const meant = groups.filter((group) => matches(group, pattern));
    if (meant.length === 0) throw new InputError(`--allow-destroy ${text} is not among ${listOf(groups, MAX_LISTED)}.`);
    if (meant.length > 1)
      throw new InputError(`--allow-destroy ${text} matches ${listOf(meant, MAX_LISTED)}. Name one in full.`);
    return meant;
  });
  return new Set(covered);
}
