import { type GroupId, isZone } from "../../manifest/group-id.ts";

/** For what Drover has no command for, such as `update-instances`. */
export function gcloudCommand({ project, location, name }: GroupId, verb: string, ...flags: string[]): string {
  const where = ["--project", project, isZone(location) ? "--zone" : "--region", location];
  return ["gcloud compute instance-groups managed", verb, name, ...where, ...flags].join(" ");
}
