import type * as z from "zod";
import { SECOND } from "../../time/duration.ts";
import { block, list, options } from "../blocks.ts";
import { choice, duration, whole } from "../scalars.ts";
import type { ManagementSpec, Manifest, Policy, ScheduleSpec, Spec } from "../types.ts";
import { autoscalerSchema } from "./autoscaler.ts";
import { plainName } from "./common.ts";
import { apiVersion, documentOf, labels } from "./document.ts";
import { initOnlyPath } from "./init-only.ts";
import { disruptionSchema, instancesSchema } from "./instances.ts";
import { managerSchema } from "./manager.ts";
import { recurrenceFields } from "./recurrence.ts";
import { location, projectId, resourceName, secret } from "./references.ts";
import { rolloutSchema } from "./rollout.ts";
import { templateSchema } from "./template.ts";

const schedule: z.ZodType<ScheduleSpec> = block({
  name: plainName.describe("Names the schedule in status and previews."),
  ...recurrenceFields,
  size: whole().describe("The exact size. With standby, the VMs left running.").optional(),
  min: whole().describe("The autoscaler's minimum meanwhile.").optional(),
  max: whole().describe("The autoscaler's maximum meanwhile.").optional(),
  standby: choice("stop", "suspend").describe("Puts VMs to sleep in place of deleting them.").optional(),
});

const POLICIES: Policy[] = ["Observe", "Create", "Update", "Delete"];

const policies = list(choice(...POLICIES, "*")).transform((listed) => [
  ...new Set(listed.flatMap((policy) => (policy === "*" ? POLICIES : [policy]))),
]);

const timeout = duration(SECOND).describe("Default 20m.");

const management: z.ZodType<ManagementSpec> = options({
  policies: policies.describe('What Drover may do. The default, "*", is all four.'),
  initOnly: list(initOnlyPath).describe("Fields that are set at creation, then left to others."),
  drift: choice("repair", "report").describe("What happens after an outside change. Default repair."),
  timeouts: options({ create: timeout, update: timeout, delete: timeout }).describe("How long each may take."),
  writeConnectionSecretTo: secret.describe("A Secret Manager secret to hold the group's links and addresses."),
});

export const specSchema: z.ZodType<Spec> = options({
  manager: managerSchema.describe("The InstanceGroupManager. Omit it to leave an existing one to others."),
  autoscaler: autoscalerSchema.describe("The group's Autoscaler."),
  instances: instancesSchema,
  template: templateSchema.describe("A template that Drover makes, in place of manager.instanceTemplate."),
  rollout: rolloutSchema.describe("How a template change reaches the VMs."),
  disruption: disruptionSchema.describe("Governs every restart, stop and delete that Drover orders by name."),
  schedules: list(schedule).describe("Sizes by time. Of overlapping ones, the one that keeps most VMs running wins."),
  management: management.describe("How much of the group Drover owns."),
});

const metadata = block({
  name: resourceName.describe("The group's name."),
  project: projectId.describe("The project's id."),
  location: location.describe("A zone, or a region for a regional group."),
  labels: labels.describe("For selecting groups in Drover. They do not reach the VMs.").optional(),
});

export const manifestSchema: z.ZodType<Manifest> = documentOf({
  apiVersion,
  kind: choice("Group").describe("One managed instance group."),
  metadata: metadata.describe("Which group this is."),
  spec: specSchema.describe("What the group should be. Drover manages only what is named here."),
});
