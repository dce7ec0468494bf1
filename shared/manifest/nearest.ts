/** Letter case and separators are not what tells two names apart. */
export function bareLetters(name: string): string {
  return name.toLowerCase().replace(/[-_ ]/g, "");
}

function editDistance(from: string, to: string): number {
  let previous = Array.from({ length: to.length + 1 }, (_, index) => index);
  for (let row = 0; row < from.length; row++) {
    const current = [row + 1];
    for (let column = 0; column < to.length; column++) {
      const replace = (previous[column] ?? 0) + (from[row] === to[column] ? 0 : 1);
      current.push(Math.min(replace, (previous[column + 1] ?? 0) + 1, (current[column] ?? 0) + 1));
    }
    previous = current;
  }
  return previous[to.length] ?? 0;
}

/** The name that was most likely meant, if any is close. */
export function nearest(typed: string, names: readonly string[]): string | undefined {
  if (typed.length > 64) return undefined;
  const letters = bareLetters(typed);
  let best: string | undefined;
  let bestDistance = Math.max(letters.length > 3 ? 2 : 1, Math.floor(letters.length / 3)) + 1;
  for (const name of names) {
    const distance = editDistance(letters, bareLetters(name));
    if (distance < bestDistance) [best, bestDistance] = [name, distance];
  }
  if (best !== undefined || letters.length < 4) return best;
  return names.find((name) => bareLetters(name).includes(letters));
}
