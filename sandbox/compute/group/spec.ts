import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { invalid, parseBody } from "../core/errors.ts";
import { isObject, mergePatch, omit, withoutEmpties } from "../core/json.ts";
import { lastPart, linkTo, parseLink, type Ref, resourceName, scopeAt, scopePath, urlOf } from "../core/links.ts";
import type { Json } from "../core/types.ts";
import { defaultZonesOf } from "../core/zones.ts";

export const disruptions = ["NONE", "REFRESH", "RESTART", "REPLACE"] as const;
export type Disruption = (typeof disruptions)[number];

export const deleteRule = z.enum(["NEVER", "ON_PERMANENT_INSTANCE_DELETION"]).default("NEVER");
export const namedPorts = z.array(z.object({ name: z.string(), port: z.int().min(1).max(65535) }));

const size = z.int().nonnegative();
const fixedOrPercent = z
  .object({ fixed: size.optional(), percent: size.max(100).optional() })
  .refine(
    ({ fixed, percent }) => fixed === undefined || percent === undefined,
    "Set either fixed or percent, not both.",
  );
const preserved = z.record(z.string(), z.object({ autoDelete: deleteRule })).optional();
const strings = z.record(z.string(), z.string()).optional();
const delay = size.max(3600).optional();

const version = z.object({
  name: z.string().optional(),
  instanceTemplate: z.string(),
  targetSize: fixedOrPercent.optional(),
});
const templateFields = z.object({ instanceTemplate: z.string().optional(), versions: z.array(version).optional() });

const specSchema = z.looseObject({
  name: resourceName,
  baseInstanceName: z.string(),
  versions: z.array(version).min(1, "An instance template is required.").max(2, "At most two versions are allowed."),
  targetSize: size,
  targetStoppedSize: size,
  targetSuspendedSize: size,
  listManagedInstancesResults: z.string(),
  updatePolicy: z.looseObject({
    type: z.enum(["OPPORTUNISTIC", "PROACTIVE"]),
    minimalAction: z.enum(disruptions),
    mostDisruptiveAllowedAction: z.enum(disruptions).optional(),
    replacementMethod: z.enum(["SUBSTITUTE", "RECREATE"]),
    instanceRedistributionType: z.enum(["PROACTIVE", "NONE"]).optional(),
    maxSurge: fixedOrPercent.default({}),
    maxUnavailable: fixedOrPercent.default({}),
  }),
  distributionPolicy: z.object({ targetShape: z.string(), zones: z.array(z.object({ zone: z.string() })) }).optional(),
  autoHealingPolicies: z
    .array(z.looseObject({ healthCheck: z.string().optional(), initialDelaySec: delay }))
    .max(1, "At most one autohealing policy is allowed.")
    .optional(),
  statefulPolicy: z
    .object({
      preservedState: z.object({ disks: preserved, internalIPs: preserved, externalIPs: preserved }).optional(),
    })
    .optional(),
  allInstancesConfig: z
    .object({
      properties: z
        .object({ metadata: strings, labels: strings, exposeHostTopology: z.boolean().optional() })
        .optional(),
    })
    .optional(),
  instanceLifecyclePolicy: z.looseObject({
    forceUpdateOnRepair: z.string(),
    defaultActionOnFailure: z.string(),
    onFailedHealthCheck: z.string(),
  }),
  standbyPolicy: z.object({ mode: z.string(), initialDelaySec: delay }),
  targetSizePolicy: z.object({ mode: z.enum(["INDIVIDUAL", "BULK"]) }),
  instanceFlexibilityPolicy: z
    .looseObject({ instanceSelections: z.record(z.string(), z.unknown()).optional() })
    .optional(),
  namedPorts: namedPorts.optional(),
  targetPools: z.array(z.string()).optional(),
});

/** The writable part of an InstanceGroupManager, with the server's defaults and links in their full form. */
export type GroupSpec = z.output<typeof specSchema>;
export type Version = z.output<typeof version>;
export type FixedOrPercent = z.output<typeof fixedOrPercent>;

const outputOnly = ["kind", "id", "creationTimestamp", "selfLink", "zone", "region", "fingerprint", "status"];
const derived = ["currentActions", "instanceGroup", "instanceTemplate", "satisfiesPzi", "satisfiesPzs"];

function defaultsFor(ref: Ref): Json {
  const regional = ref.kind === "regions";
  const zones = defaultZonesOf(ref.location).map((zone) => ({ zone }));
  return {
    baseInstanceName: ref.name,
    targetStoppedSize: 0,
    targetSuspendedSize: 0,
    listManagedInstancesResults: "PAGELESS",
    updatePolicy: {
      type: "OPPORTUNISTIC",
      minimalAction: "REPLACE",
      replacementMethod: "SUBSTITUTE",
      ...(regional && { instanceRedistributionType: "PROACTIVE" }),
    },
    ...(regional && { distributionPolicy: { targetShape: "EVEN", zones } }),
    standbyPolicy: { mode: "MANUAL" },
    targetSizePolicy: { mode: "INDIVIDUAL" },
    instanceLifecyclePolicy: {
      forceUpdateOnRepair: "NO",
      defaultActionOnFailure: "REPAIR",
      onFailedHealthCheck: "DEFAULT_ACTION",
    },
  };
}

/** What a request body makes of the current spec, or of nothing for an insert. A cleared field takes its default. */
export function specFrom(ref: Ref, body: Json, current?: GroupSpec): GroupSpec {
  const merged = mergePatch(current, omit(withBlanksCleared(body), [...outputOnly, ...derived]));
  const versions = versionsFrom(ref, body, current?.versions ?? []);
  const spec = parseBody(specSchema, mergePatch(defaultsFor(ref), { ...merged, versions }));
  const fullLink = (link: string, collection: string): string => linkTo(parseLink(link, collection, ref.project));

  for (const place of spec.distributionPolicy?.zones ?? []) {
    place.zone = urlOf(scopePath(scopeAt(ref.project, lastPart(place.zone))));
  }
  for (const limit of ["maxSurge", "maxUnavailable"] as const) {
    if (!isSet(spec.updatePolicy[limit])) spec.updatePolicy[limit] = { fixed: zonesIn(ref, spec).length };
  }
  spec.targetPools = spec.targetPools?.map((link) => fullLink(link, "targetPools"));
  spec.autoHealingPolicies = spec.autoHealingPolicies?.flatMap((policy) =>
    policy.healthCheck ? [{ ...policy, healthCheck: fullLink(policy.healthCheck, "healthChecks") }] : [],
  );
  return withoutEmpties(spec);
}

/** Terraform's provider sends "" for a choice in the update policy that was left out. */
function withBlanksCleared(body: Json): Json {
  if (!isObject(body.updatePolicy)) return body;
  const entries = Object.entries(body.updatePolicy).map(([field, value]) => [field, value === "" ? null : value]);
  return { ...body, updatePolicy: Object.fromEntries(entries) };
}

/** Reconciles `versions` with the older `instanceTemplate`: of two that disagree, the one that changed wins. */
function versionsFrom(ref: Ref, body: Json, current: Version[]): Version[] {
  const sent = parseBody(templateFields, mergePatch({}, body));
  const fullLink = (link: string): string => linkTo(parseLink(link, "instanceTemplates", ref.project));
  const versions = (sent.versions ?? []).map(({ name, instanceTemplate, targetSize }) =>
    withoutEmpties({ name: name || undefined, instanceTemplate: fullLink(instanceTemplate), targetSize }),
  );
  if (!sent.instanceTemplate) return versions.length > 0 ? versions : current;

  const template = fullLink(sent.instanceTemplate);
  const templateChanged = template !== mainVersion(current)?.instanceTemplate;
  if (versions.length === 0) return templateChanged || current.length > 1 ? [{ instanceTemplate: template }] : current;
  if (!templateChanged || template === mainVersion(versions)?.instanceTemplate) return versions;
  if (isDeepStrictEqual(versions, current)) return [{ instanceTemplate: template }];
  throw invalid("resource.instanceTemplate", "It disagrees with 'versions', and both differ from the current value.");
}

function isSet({ fixed, percent }: FixedOrPercent): boolean {
  return fixed !== undefined || percent !== undefined;
}

/** The version that takes the remainder. */
export function mainVersion(versions: Version[]): Version | undefined {
  return versions.find((candidate) => !candidate.targetSize);
}

export function zonesIn(ref: Ref, spec: GroupSpec): string[] {
  return spec.distributionPolicy?.zones.map(({ zone }) => lastPart(zone)) ?? [ref.location];
}

export function isStronger(a: Disruption, b: Disruption): boolean {
  return disruptions.indexOf(a) > disruptions.indexOf(b);
}

export function strongest(...actions: Disruption[]): Disruption {
  return actions.reduce((a, b) => (isStronger(b, a) ? b : a), "NONE");
}
