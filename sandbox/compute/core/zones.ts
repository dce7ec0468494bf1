/** The regions that listings show. Any other region works when it is named. */
export const listedRegions = ["asia-east1", "europe-west1", "europe-west4", "us-central1", "us-east1", "us-west1"];

const unusualZones: Record<string, string> = { "us-central1": "abcf", "us-east1": "bcd", "europe-west1": "bcd" };

export function zonesOf(region: string): string[] {
  return [...(unusualZones[region] ?? "abc")].map((letter) => `${region}-${letter}`);
}

/** Three zones, out of order as Google returns them. */
export function defaultZonesOf(region: string): string[] {
  const [first, second, third] = zonesOf(region).slice(-3);
  return [second, first, third].filter((zone) => zone !== undefined);
}
