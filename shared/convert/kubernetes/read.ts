import type { Findings } from "../findings.ts";
import type { Part } from "../part.ts";
import { configConnectorPart, configConnectorRole } from "./config-connector.ts";
import { crossplanePart } from "./crossplane.ts";
import { crossplaneKind } from "./crossplane-references.ts";
import type { KubernetesObject } from "./objects.ts";

/** Objects refer to each other across documents and files, so all are read together. */
export function kubernetesParts(objects: KubernetesObject[], findings: Findings): Part[] {
  return objects.flatMap((object) => {
    const role = crossplaneKind(object)?.role;
    if (role) return [crossplanePart(role, object, objects, findings)];
    const ofConnector = configConnectorRole(object);
    if (ofConnector) return [configConnectorPart(ofConnector, object, objects, findings)];
    findings.skip(object.kind);
    return [];
  });
}
