import { readFile } from "node:fs/promises";
import type { VmTruth } from "../../sandbox/compute/core/types.ts";
import { World } from "../../sandbox/world.ts";
import { type GroupKey, groupKey } from "../../shared/manifest/group-id.ts";
import { readDocuments } from "../../shared/manifest/read/documents.ts";
import { validateDocuments } from "../../shared/manifest/validation/validate.ts";
import { TOPICS } from "../../shared/model/commands.ts";
import { DAY, MINUTE, SECOND } from "../../shared/time/duration.ts";
import { CliError } from "../errors/errors.ts";
import { refuseProblems } from "../input/files.ts";
import { type Finding, IMAGE_LABELS, OPENING_TIME, type Scene } from "./scenes.ts";
import { type Moment, Timeline } from "./timeline.ts";

export interface SceneReport {
  title: string;
  story: string;
  file: string;
  group: GroupKey;
  timeline: Moment[];
  findings: Finding[];
  asExpected: boolean;
}

const SETTING_UP_MS = 10 * MINUTE;

/** One simulated cloud, on which the scenes are played in turn through the real handlers. */
export class Stage {
  private readonly examples: URL;
  private readonly world: World;
  private onVmChange = (): void => {};

  constructor(examples: URL) {
    this.examples = examples;
    this.world = new World({ startTime: Date.parse(OPENING_TIME), onVmChange: () => this.onVmChange() });
    for (const [image, labels] of Object.entries(IMAGE_LABELS)) {
      const [project = "", name = ""] = image.split("/");
      this.world.simulator.addImage(project, name, { labels });
    }
  }

  async play(scene: Scene): Promise<SceneReport> {
    const { world } = this;
    const file = scene.change ?? scene.setting;
    const group = await this.apply(scene.setting);
    await world.advance(SETTING_UP_MS);

    const vms = (): VmTruth[] => world.simulator.vmsOf(group);
    const before = vms();
    const frames = [before];
    const logStart = world.simulator.vmLog.length;
    this.onVmChange = () => frames.push(vms());
    world.events.length = 0;
    if (scene.change) await this.apply(scene.change);
    const timeline = await this.watch(scene, group);

    const log = world.simulator.vmLog.slice(logStart).filter((entry) => entry.group === group);
    const findings = scene.findings({ before, after: vms(), frames, log });
    const { title, story } = scene;
    const asExpected = findings.every((finding) => finding.asExpected);
    return { title, story, file: `examples/${file}`, group, timeline, findings, asExpected };
  }

  private async apply(file: string): Promise<GroupKey> {
    const input = readDocuments(await readFile(new URL(file, this.examples), "utf8"), `examples/${file}`);
    const { manifests, problems } = validateDocuments(input.documents);
    refuseProblems([...input.problems, ...problems]);
    const [manifest] = manifests;
    if (!manifest) throw new CliError("Empty", `examples/${file} holds no manifest`);
    const id = this.world.publishJson(TOPICS.groups, { type: "group.apply", manifest });
    await this.world.settle();
    const receipt = await this.world.store.getReceipt(TOPICS.groups, id);
    if (!receipt?.accepted) throw new CliError("Refused", `examples/${file}: ${receipt?.message ?? "no receipt"}`);
    return groupKey(manifest.metadata);
  }

  private async watch({ until, isChanged }: Scene, group: GroupKey): Promise<Moment[]> {
    const { world } = this;
    const timeline = new Timeline(world.simulator.vmsOf(group), isChanged);
    const end = typeof until === "string" ? world.now + DAY : Date.parse(until.time);
    for (let isOver = false; !isOver && world.now < end; await world.advance(SECOND)) {
      const events = world.events.splice(0).filter((event) => event.subject === group);
      timeline.add(world.now, world.simulator.vmsOf(group), events);
      isOver = events.some((event) => event.type === `drover.${until}`);
    }
    return timeline.moments;
  }
}
