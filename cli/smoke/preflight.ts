import { type GroupId, type GroupKey, locationPath, regionOf } from "../../shared/manifest/group-id.ts";
import { nameOf, relativePath } from "../../shared/manifest/links.ts";
import type { SentToGroup } from "../../shared/model/commands.ts";
import { diagnoseDrover, type Projects } from "./diagnosis.ts";
import type { DroverClient } from "./drover-client.ts";
import { Failure } from "./failure.ts";
import type { SmokeInput } from "./input.ts";
import { MACHINE_TYPE, type Scratch, type VmSettings } from "./scratch.ts";
import type { UserCompute } from "./user-compute.ts";

interface Subnet {
  selfLink: string;
  network: string;
  purpose?: string;
  stackType?: string;
}

interface Image {
  selfLink: string;
  diskSizeGb: string;
  guestOsFeatures?: { type: string }[];
}

/** One for each topic. For a group that Drover does not manage, each is refused and changes nothing. */
function probes(group: GroupKey): SentToGroup[] {
  return [
    { type: "group.resume", group },
    { type: "instance.remove", group, names: ["probe"] },
    { type: "rollout.resume", group },
    { type: "schedule.clear", group },
  ];
}

/** Shows that the user may publish, that each command function answers, and that the project is managed. */
export async function probeDeployment(drover: DroverClient, { key }: Scratch, projects: Projects): Promise<void> {
  for (const probe of probes(key)) {
    const receipt = await drover.send(probe);
    if (receipt.reason !== "NotManaged") throw diagnoseDrover(receipt, projects);
  }
}

/** It only reads. */
export async function chooseVmSettings(compute: UserCompute, scratch: Scratch, input: SmokeInput): Promise<VmSettings> {
  await compute.get(`${locationPath(scratch.id)}/machineTypes/${MACHINE_TYPE}`);
  if (await compute.find(scratch.group)) {
    throw new Failure("NameTaken", `${scratch.group} exists already.`, "Run the test again, which picks a new name.");
  }
  const subnet = input.subnet ? await compute.get<Subnet>(input.subnet) : await chooseSubnet(compute, scratch.id);
  const image = await compute.get<Image>(input.image);
  return {
    subnet: relativePath(subnet.selfLink),
    network: relativePath(subnet.network),
    image: relativePath(image.selfLink),
    imageGb: Number(image.diskSizeGb),
    shielded: image.guestOsFeatures?.some(({ type }) => type === "UEFI_COMPATIBLE") ?? false,
  };
}

async function chooseSubnet(compute: UserCompute, { project, location }: GroupId): Promise<Subnet> {
  const region = regionOf(location);
  const usable = (await compute.list<Subnet>(`projects/${project}/regions/${region}/subnetworks`)).filter(takesVms);
  const chosen = usable.find(({ network }) => nameOf(network) === "default") ?? usable[0];
  if (chosen) return chosen;
  const shared = `projects/HOST/regions/${region}/subnetworks/NAME`;
  const fix = `Give a --location in a region that has one or, for a Shared VPC, --subnet ${shared}.`;
  throw new Failure("NoSubnet", `${project} has no subnet for VMs in ${region}.`, fix);
}

/** Other purposes are for proxies, NAT and Private Service Connect. */
function takesVms({ purpose = "PRIVATE", stackType }: Subnet): boolean {
  return ["PRIVATE", "PRIVATE_RFC_1918"].includes(purpose) && stackType !== "IPV6_ONLY";
}
