import { bareLetters, nearest } from "./nearest.ts";
import { inWords } from "./problems.ts";

const BETA = "exists only in Compute's beta API, and Drover uses v1";
const OUTPUT = "is set by Compute Engine; remove it, or let `drover convert` clean the file";

/** Fields that people bring from elsewhere, each with a field of the block it turns up in. */
const FOREIGN_FIELDS: [fields: string[], beside: string, message: string][] = [
  [["minReadySec"], "maxSurge", `${BETA}; use spec.disruption.minReady or a bake step`],
  [["scaleDownControl"], "scaleInControl", `${BETA}; use scaleInControl`],
  [["maxScaledDownReplicas"], "timeWindowSec", `${BETA}; use maxScaledInReplicas`],
  [["allowedActions"], "maxSurge", `${BETA}; use minimalAction and mostDisruptiveAllowedAction`],
  [["failoverAction", "serviceAccount", "multiMig", "params"], "updatePolicy", `${BETA}; remove it`],
  [
    ["disks"],
    "machineTypes",
    "is not supported in a selection; put the disks in the template, or set them through the Compute API",
  ],
  [["name", "project", "zone", "region"], "updatePolicy", "belongs in metadata, as name, project or location"],
  [["zone", "region"], "location", "is not a field; write location, which takes a zone or a region"],
  [["target"], "autoscalingPolicy", "is not needed, because the autoscaler's target is this group; remove it"],
  [["id", "kind", "selfLink", "fingerprint", "creationTimestamp", "status", "instanceGroup"], "updatePolicy", OUTPUT],
  [["calculated"], "percent", OUTPUT],
  [["forProvider"], "manager", "is Crossplane's; `drover convert` turns such a file into a manifest"],
  [["allowDestroy"], "group", "is honoured only by group.apply, group.delete, instance.put and instance.remove"],
];

/** Terraform's names that are too far from the API's to be found by spelling. */
const TERRAFORM_NAMES: Record<string, string> = {
  minreplicas: "minNumReplicas",
  maxreplicas: "maxNumReplicas",
  cooldownperiod: "coolDownPeriodSec",
  target: "utilizationTarget",
  metric: "customMetricUtilizations",
  maxsurgefixed: "maxSurge.fixed",
  maxsurgepercent: "maxSurge.percent",
  maxunavailablefixed: "maxUnavailable.fixed",
  maxunavailablepercent: "maxUnavailable.percent",
  distributionpolicyzones: "distributionPolicy.zones",
  distributionpolicytargetshape: "distributionPolicy.targetShape",
  statefuldisk: "statefulPolicy.preservedState.disks",
  statefulinternalip: "statefulPolicy.preservedState.internalIPs",
  statefulexternalip: "statefulPolicy.preservedState.externalIPs",
  deleterule: "autoDelete",
};

/** The field, or dotted path, that someone most likely meant by an unknown one. */
export function meantField(typed: string, known: string[]): string | undefined {
  const letters = bareLetters(typed);
  const renamed = Object.hasOwn(TERRAFORM_NAMES, letters) ? TERRAFORM_NAMES[letters] : undefined;
  if (renamed && known.includes(renamed.replace(/\..*/, ""))) return renamed;
  return nearest(typed, known);
}

export function unknownFieldMessage(typed: string, known: string[]): string {
  const letters = bareLetters(typed);
  const misspelt = known.some((field) => bareLetters(field) === letters);
  for (const [fields, beside, message] of FOREIGN_FIELDS) {
    if (!misspelt && known.includes(beside) && fields.some((field) => bareLetters(field) === letters)) return message;
  }
  if (typed.includes("\u00a0")) return "has a no-break space, as copied from a page; use a plain one";
  if (typed.includes(":")) return "is not a field; put a space after the colon";

  const meant = meantField(typed, known);
  if (!meant) return `is not a field; the fields here are ${inWords(known, "and")}`;
  if (typed.includes("_")) return `is not a field; did you mean ${meant}? Drover uses the API's names, not Terraform's`;
  return `is not a field; did you mean ${meant}?`;
}
