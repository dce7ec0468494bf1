import { nameOf } from "../../../shared/manifest/links.ts";
import type { GroupRecord } from "../../../shared/model/record.ts";
import { type Asked, isInCharge } from "../asked.ts";
import { noteCopy, stemOf } from "../templates.ts";
import { type Call, type Scene, templatesIn, type Watch } from "./watch.ts";

const REVISIONS_WITH_TEMPLATES = 10;

/** Drover deletes only templates that it made, and none that a VM, a version, a way back or a recent revision needs. */
export class TemplateWatch implements Watch {
  private readonly made = new Set<string>();
  private readonly deleted = new Set<string>();

  constructor(private readonly scene: Scene) {}

  called({ verb, body, template = "", asked }: Call): void {
    const { live, violate } = this.scene;
    if (verb === "insertTemplate") {
      this.made.add(template);
      this.deleted.delete(template);
      noteCopy(template, body.properties);
    }
    if (verb === "deleteTemplate") {
      this.deleted.add(template);
      const need = this.made.has(template) ? this.needOf(template, asked) : "Drover did not make it";
      if (need) violate("a template lasts as long as it is needed", `${template} is deleted, though ${need}`);
    }
    const unmade = templatesIn(body).find((one) => stemOf(one) && !live.template(one));
    if (unmade) violate("no VM gets a template that cannot work", `${verb} names ${unmade}, which does not exist`);
  }

  saved({ rollouts: { stable }, intent }: GroupRecord): void {
    const target = nameOf(stable?.template ?? "");
    if (intent.deletion || !this.deleted.has(target) || this.scene.live.template(target)) return;
    this.scene.violate("a template lasts as long as it is needed", `the rollback target ${target} was deleted`);
  }

  private needOf(template: string, asked: Asked): string | undefined {
    const { subject } = this.scene;
    if (asked.ending === "orphan") return "the group was orphaned";
    if (inUse(this.scene).has(template)) return "the group or a VM has it";
    const timeline = subject.timeline.slice(0, subject.timeline.indexOf(asked) + 1);
    const recent = timeline
      .slice(timeline.findLastIndex(({ ending }) => ending) + 1)
      .filter(({ by }) => /^(group\.apply|rollout\.(start|retry))$/.test(by?.command.type ?? ""))
      .slice(-REVISIONS_WITH_TEMPLATES);
    const begins = ({ by }: Asked): boolean =>
      subject.receipts.get(by?.command.id ?? "")?.message.includes(`rolls out ${template}`) ?? false;
    return recent.some(begins) ? "it is of one of the last ten revisions" : undefined;
  }
}

function inUse({ live, vms }: Scene): Set<string> {
  return new Set([...live.templates, ...[...vms.values()].flatMap((vm) => [vm.template, vm.intendedTemplate])]);
}

/** For a group at rest. Beside those in use, it keeps its last ten revisions and a way back, and a deleted one none. */
export function templatesLeftBehind(scene: Scene): string | undefined {
  const { asked } = scene.subject;

  const isDeleted = asked.ending === "delete";
  if (!isDeleted && !isInCharge(asked)) return undefined;
  const used = inUse(scene);
  const spare = scene.live.copies.filter((name) => !used.has(name));
  const known = Object.keys(scene.subject.record?.copies ?? {}).map(nameOf);
  const forgotten = scene.live.copies.find((name) => !known.includes(name));
  if (spare.length > (isDeleted ? 0 : REVISIONS_WITH_TEMPLATES)) return `${spare.join(", ")} are left behind`;
  return forgotten && `${forgotten} exists, and Drover has forgotten it`;
}
