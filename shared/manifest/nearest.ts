import leven from "leven";

/** Letter case and separators are not what tells two names apart. */
export function bareLetters(name: string): string {
  return name.toLowerCase().replace(/[-_ ]/g, "");
}

/** The name that was most likely meant, if any is close. */
export function nearest(typed: string, names: readonly string[]): string | undefined {
  if (typed.length > 64) return undefined;
  const letters = bareLetters(typed);
  let best: string | undefined;
  let bestDistance = Math.max(letters.length > 3 ? 2 : 1, Math.floor(letters.length / 3)) + 1;
  for (const name of names) {
    const distance = leven(letters, bareLetters(name));
    if (distance < bestDistance) [best, bestDistance] = [name, distance];
  }
  if (best !== undefined || letters.length < 4) return best;
  return names.find((name) => bareLetters(name).includes(letters));
}
