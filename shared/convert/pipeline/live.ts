import { type GroupId, groupKey } from "../../manifest/group-id.ts";
import type { SourceDocument } from "../../manifest/read/documents.ts";
import type { Autoscaler, InstanceConfig, Manager } from "../../model/compute.ts";
import { livePart } from "../api.ts";
import { Findings } from "../findings.ts";
import type { Role } from "../kinds.ts";
import type { Part } from "../part.ts";
import { type Conversion, conclude } from "./conclude.ts";

export interface LiveGroup {
  id: GroupId;
  manager: Manager;
  autoscaler?: Autoscaler;
  configs: InstanceConfig[];
}

/** The shortest manifest that means the same as a group that Compute returned. It has no Delete policy. */
export function importGroup({ id, manager, autoscaler, configs }: LiveGroup): Conversion {
  const findings = new Findings();
  const document: SourceDocument = { file: groupKey(id), value: manager, locate: () => ({ line: 1, column: 1 }) };
  const partOf = (role: Role, resource: { name: string }): Part[] => {
    const label = role === "manager" ? groupKey(id) : `${groupKey(id)}: ${role} ${resource.name}`;
    return livePart(role, { ...resource }, { document, path: [], label }, findings, id);
  };
  const parts = [
    ...partOf("manager", manager),
    ...(autoscaler ? partOf("autoscaler", autoscaler) : []),
    ...configs.flatMap((config) => partOf("config", config)),
  ];
  return conclude([], parts, {}, findings);
}
