import { groupId } from "../../manifest/group-id.ts";
import type { Wakeup } from "../../model/commands.ts";
import { managesProject } from "../../model/settings.ts";
import { GROUPS } from "../groups/kind.ts";
import { scanProject } from "../groups/scan.ts";
import { wakeRecord } from "../loop/wake-record.ts";
import type { Ports } from "../ports.ts";

export async function handleWakeup(ports: Ports, wakeup: Wakeup): Promise<void> {
  const project = wakeup.type === "scan" ? wakeup.project : groupId(wakeup.group).project;
  if (!managesProject(ports.settings, project)) return;
  if (wakeup.type === "scan") await scanProject(ports, project, wakeup.round);
  else await wakeRecord(ports, GROUPS, wakeup.group, wakeup.cause);
}
