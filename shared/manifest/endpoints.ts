import type { Path } from "./problems.ts";
import type { Endpoint, Spec } from "./types.ts";

export interface PlacedEndpoint extends Endpoint {
  /** Below `spec`. */
  path: Path;
}

/** Every place in a spec that can name a webhook or an `http` call. A check of another type has neither. */
export function endpointsIn({ rollout, disruption }: Spec): PlacedEndpoint[] {
  const places: [Endpoint | undefined, Path][] = [
    ...(rollout?.checks ?? []).map((check, index): [Endpoint, Path] => [check, ["rollout", "checks", index]]),
    [disruption?.leader?.check, ["disruption", "leader", "check"]],
    [disruption?.leader?.stepDown, ["disruption", "leader", "stepDown"]],
    [disruption?.before, ["disruption", "before"]],
    [disruption?.after, ["disruption", "after"]],
  ];
  return places.flatMap(([endpoint, path]) =>
    endpoint ? { webhook: endpoint.webhook, http: endpoint.http, path } : [],
  );
}

export function callsVms(spec: Spec): boolean {
  return endpointsIn(spec).some(({ http }) => http !== undefined);
}
