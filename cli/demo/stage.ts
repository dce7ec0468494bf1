import { readFile } from "node:fs/promises";
import type { VmTruth } from "../../sandbox/compute/core/types.ts";
import { World } from "../../sandbox/world.ts";
import { type GroupKey, groupKey } from "../../shared/manifest/group-id.ts";
import { readDocuments } from "../../shared/manifest/read/documents.ts";
import { separatePipelines } from "../../shared/manifest/validation/pipelines.ts";
import { validateDocuments } from "../../shared/manifest/validation/validate.ts";
import { type Command, topicOf } from "../../shared/model/commands.ts";
import { DAY, MINUTE, SECOND } from "../../shared/time/duration.ts";
import { CliError } from "../errors/errors.ts";
import { refuseProblems } from "../input/files.ts";
import { type Finding, IMAGE_LABELS, OPENING_TIME, type Scene } from "./scenes.ts";
import { type Moment, Timeline } from "./timeline.ts";

export interface SceneReport {
  title: string;
  story: string;
  file: string;
  /** What sets the scene going. */
  command: string;
  /** The first, where there are several. */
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
    const { title, story, setting, change, release } = scene;
    const file = `examples/${change ?? setting}`;
    const groups = await this.apply(setting);
    await world.advance(SETTING_UP_MS);

    const vms = (): VmTruth[] => groups.flatMap((group) => world.simulator.vmsOf(group));
    const before = vms();
    const frames = [before];
    const logStart = world.simulator.vmLog.length;
    this.onVmChange = () => frames.push(vms());
    world.events.length = 0;
    if (change) await this.apply(change);
    if (release) await this.send({ type: "release.start", ...release }, file);
    const timeline = await this.watch(scene, groups);

    const log = world.simulator.vmLog.slice(logStart).filter((entry) => groups.includes(entry.group));
    const findings = scene.findings({ before, after: vms(), frames, log });
    const asExpected = findings.every((finding) => finding.asExpected);
    const command = release
      ? `drover release start ${release.pipeline} --image ${release.image}`
      : `drover apply -f ${file}`;
    return { title, story, file, command, group: groups[0] ?? "", timeline, findings, asExpected };
  }

  /** Gives the groups in the file. */
  private async apply(name: string): Promise<GroupKey[]> {
    const file = `examples/${name}`;
    const input = readDocuments(await readFile(new URL(name, this.examples), "utf8"), file);
    const { pipelines, others, problems: ofPipelines } = separatePipelines(input.documents, undefined);
    const { manifests, problems } = validateDocuments(others);
    refuseProblems([...input.problems, ...problems, ...ofPipelines]);
    if (manifests.length + pipelines.length === 0) throw new CliError("Empty", `${file} holds no manifest`);
    for (const manifest of manifests) await this.send({ type: "group.apply", manifest }, file);
    for (const manifest of pipelines) await this.send({ type: "pipeline.apply", manifest }, file);
    return manifests.map(({ metadata }) => groupKey(metadata));
  }

  private async send(command: Command, file: string): Promise<void> {
    const topic = topicOf(command.type);
    const id = this.world.publishJson(topic, command);
    await this.world.settle();
    const receipt = await this.world.store.getReceipt(topic, id);
    if (!receipt?.accepted) throw new CliError("Refused", `${file}: ${receipt?.message ?? "no receipt"}`);
  }

  private async watch({ until, isChanged, release }: Scene, groups: GroupKey[]): Promise<Moment[]> {
    const { world } = this;
    const vms = (): VmTruth[][] => groups.map((group) => world.simulator.vmsOf(group));
    const timeline = new Timeline(vms(), isChanged);
    const end = typeof until === "string" ? world.now + DAY : Date.parse(until.time);
    for (let isOver = false; !isOver && world.now < end; await world.advance(SECOND)) {
      const events = world.events.splice(0).filter((event) => event.subject === (release?.pipeline ?? groups[0]));
      timeline.add(world.now, vms(), events);
      isOver = events.some((event) => event.type === `drover.${until}`);
    }
    return timeline.moments;
  }
}
