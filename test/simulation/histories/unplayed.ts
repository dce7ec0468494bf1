import {
  COMMAND_FIELDS,
  GROUP_COMMANDS,
  leavesOf,
  lookUp,
  MANIFEST,
  PIPELINE_COMMANDS,
  PIPELINE_SPEC,
  type Schema,
} from "./schema.ts";

/**
 * Fields, flags and commands that no history holds, each with why it cannot matter. Every other one in the product's
 * schemas is played, and `coverage.test.ts` fails if it is not.
 */
export const CANNOT_MATTER: Record<string, string> = {
  tick: "every run sends it each minute, as Cloud Scheduler does",
  "policies.*=*": "the parser turns it into the four policies, which are played",
  apiVersion: "it has one value",
  "manifest.kind": "it has one value",
  "manifest.extends": "the command merges the bases, so the engine is sent a manifest without it",
  "metadata.name": "the player fills it in",
  "metadata.project": "the player fills it in",
  "metadata.location": "the player fills it in, with a zone or a region",
  "manifest.metadata.labels": "they only select groups, which the pipelines' histories do",
};

/** What the last release is known to get wrong or to lack. An upgrade's history has none of it. */
export const NOT_IN_LAST_RELEASE = [
  "updatePolicy.minimalAction",
  "updatePolicy.mostDisruptiveAllowedAction",
  "updatePolicy.type",
  "percent",
  "targetStoppedSize",
  "targetSuspendedSize",
  "allInstancesConfig",
  "instanceFlexibilityPolicy",
  "targetSizePolicy",
  "onRepair",
  "spec.template",
  "start.image",
  "start.machineType",
  "start.metadata",
  "instance.edit",
  "instance.restart",
  "instance.replace",
  "apply.ignoreFreeze",
  "http",
  "leader",
  "allDay",
  "except",
  "by",
  "note",
  "restore",
  "sequenceName",
  "resetSequence",
  "prometheus",
];

const lastReleaseLacks = Object.fromEntries(NOT_IN_LAST_RELEASE.map((path) => [path, true]));

export function isPlayed(path: string, forLastRelease: boolean): boolean {
  return lookUp(CANNOT_MATTER, path) === undefined && !(forLastRelease && lookUp(lastReleaseLacks, path));
}

/** Every field, choice and flag of a group that can matter. */
export function leavesToPlay(): string[] {
  const { spec, ...heading } = MANIFEST.properties ?? {};
  return leavesThatMatter({ spec: spec ?? {}, manifest: { properties: heading } }, GROUP_COMMANDS);
}

export function pipelineLeavesToPlay(): string[] {
  return leavesThatMatter({ "pipeline.spec": PIPELINE_SPEC }, PIPELINE_COMMANDS);
}

function leavesThatMatter(manifests: Record<string, Schema>, commands: string[]): string[] {
  const roots = [...Object.entries(manifests), ...commands.map((type) => [type, COMMAND_FIELDS[type]] as const)];
  const canMatter = (leaf: string): boolean =>
    [...leaf.matchAll(/[.=]|$/g)].every(({ index }) => isPlayed(leaf.slice(0, index), false));
  return roots.flatMap(([root, schema]) => leavesOf(schema, root)).filter(canMatter);
}
