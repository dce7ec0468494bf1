import { isObject, valueAt } from "../../../sandbox/compute/core/json.ts";
import { defaultSwitches, type Switches } from "../../../sandbox/compute/core/switches.ts";
import type { Json } from "../../../sandbox/compute/core/types.ts";
import { sameJson } from "../../../shared/model/digest.ts";
import { MINUTE, SECOND } from "../../../shared/time/duration.ts";
import { Dice } from "../dice.ts";
import { drawFaultRates } from "../fault-rates.ts";
import type { Player } from "../player.ts";
import type { Subject } from "../subject.ts";
import { FAMILY } from "../templates.ts";
import { drawCommandType, drawFlags } from "./commands.ts";
import type { Deed, History, Move } from "./history.ts";
import { drawEdit, drawFault, drawUpset } from "./incidents.ts";
import { drawChange, drawSpec, manifestFor } from "./manifests.ts";
import type { Setting } from "./values.ts";

const SETTING_UP_MS = 8 * MINUTE;

/** What stays the same about a group for a whole history. */
interface Cast {
  group: string;
  scale: number;
  adopted: boolean;
  templates: string[];
}

/** Writes a seed's history a move at a time, so that a move can name the VMs that the ones before it made. */
export class Author {
  readonly conditions: Omit<History, "moves">;
  private readonly dice: Dice;
  private readonly forLastRelease: boolean;
  private count = 0;

  constructor(seed: number, forLastRelease: boolean) {
    // The run has dice of its own, so that leaving a move out does not change those that follow.
    const dice = new Dice(~seed);
    const flipChance = dice.pick([0, 0.5, 0.5, 1]);
    this.dice = dice;
    this.forLastRelease = forLastRelease;
    this.conditions = {
      seed,
      operationSeconds: dice.pick([1, 2, 15, 75]),
      flipped: (Object.keys(defaultSwitches) as (keyof Switches)[]).filter(() => dice.chance(flipChance)),
      sharedImage: !forLastRelease && dice.chance(0.3),
    };
  }

  *moves(player: Player): Generator<Move> {
    const { dice, forLastRelease } = this;
    const casts = (dice.chance(0.08) ? ["app", "other"] : ["app"]).map((name) => this.cast(name));
    for (const cast of casts) yield* this.setUp(player, cast);

    // Time limits can be checked only where messages arrive, so some histories have no faults in the plumbing.
    const isCalm = !forLastRelease && dice.chance(0.45);
    if (!isCalm) yield { faultRates: drawFaultRates(dice) };
    const seconds = forLastRelease ? 0 : dice.pick([0, 0, 0, 120, 300, 600]);
    if (seconds > 0) yield { fault: { type: "health-delay", seconds } };
    const incidents = dice.pick([0, 2, 5]);
    const length = dice.between(3, 12);
    const upgradeAt = forLastRelease ? dice.below(length) : undefined;
    for (let index = 0; index < length; index++) {
      if (index === upgradeAt) yield { upgrade: "soon" };
      const cast = dice.pick(casts);
      const subject = player.subject(cast.group);
      const setting = this.setting(player, cast);
      const deed = dice.weighted<() => Deed>([
        [16, () => this.command(setting, subject)],
        [incidents, () => ({ fault: drawFault(setting, isCalm) })],
        [subject.asked.spec?.disruption?.leader ? 8 : 0, () => drawUpset(setting)],
        [2, () => ({ colleague: drawEdit(setting, subject) })],
        [subject.asked.spec?.autoscaler ? 4 : 0, () => ({ load: dice.pick([0, 1, dice.between(0, cast.scale + 3)]) })],
      ])();
      if (!player.run.deployment.isUpgraded && (putsBack(deed, subject) || drawsOnPool(deed, subject))) continue;
      if (JSON.stringify(deed).includes(FAMILY) && dice.chance(0.7)) yield { image: this.image(cast) };
      if (!forLastRelease && dice.chance(0.01)) yield* this.manyReleases(cast);
      const longest = dice.pick([200, 20 * SECOND, MINUTE, 3 * MINUTE, 10 * MINUTE, 10 * MINUTE, 30 * MINUTE]);
      const isLast = index === length - 1;
      const lastWait = dice.chance(0.25) ? 100 * MINUTE : dice.between(1, 25) * MINUTE;
      yield { ...deed, group: cast.group, wait: isLast ? lastWait : dice.between(1, longest) };
    }
  }

  /** Enough to push templates out of the last ten revisions. */
  private *manyReleases({ group }: Cast): Generator<Move> {
    const wait = this.dice.pick([5 * SECOND, MINUTE, 5 * MINUTE]);
    for (let left = this.dice.between(10, 13); left > 0; left--) {
      yield { group, send: { type: "rollout.start", metadata: { build: String(++this.count) } }, wait };
    }
  }

  private image(cast: Cast): string {
    return this.template(cast)
      .replace(/^(missing|clashing)/, "good")
      .replace("-", "-image-");
  }

  private cast(name: string): Cast {
    const { dice } = this;
    const scale = dice.weighted([
      [8, 1],
      [72, dice.between(2, 6)],
      [19, dice.between(10, 14)],
      [1, dice.between(200, 300)],
    ]);
    const group = `${dice.pick(["us-central1", "us-central1-a"])}/${name}`;
    return { group, scale, adopted: dice.chance(0.2), templates: [] };
  }

  private *setUp(player: Player, cast: Cast): Generator<Move> {
    const { dice } = this;
    const { group } = cast;
    const { id } = player.subject(group);
    // A group that begins on a bad template has no release to go back to.
    const setting = (): Setting => ({ ...this.setting(player, cast), template: () => this.firstTemplate(cast) });
    yield { group, load: dice.pick([0, cast.scale, cast.scale]) };
    if (cast.adopted) {
      const { manager, template } = drawSpec({ ...setting(), adopted: false }, id);
      const base = template ? { instanceTemplate: valueAt(template, "from") } : {};
      yield { group, exists: { targetSize: cast.scale, ...base, ...(manager as Json) }, wait: SETTING_UP_MS };
    }
    const spec = drawSpec(setting(), id);
    const lacksQuota = spec.template !== undefined && dice.chance(0.15);
    if (lacksQuota) yield { fault: { type: "template-quota", limit: 0 } };
    // Some faults begin while the group is still being created.
    yield { group, apply: spec, flags: { allowDestroy: true }, wait: dice.chance(0.12) ? 5 * SECOND : SETTING_UP_MS };
    if (lacksQuota) yield { fault: { type: "clear" }, wait: SETTING_UP_MS };
  }

  private command(setting: Setting, subject: Subject): Deed {
    const type = subject.isManaged || this.dice.chance(0.2) ? drawCommandType(setting) : "group.apply";
    if (type !== "group.apply") return { send: { type, ...drawFlags(setting, type, { group: subject.key }) } };
    const base = subject.standingSpec();
    const spec = base ? drawChange(setting, subject.id, base) : drawSpec(setting, subject.id);
    const flags = drawFlags(setting, type, { manifest: manifestFor(subject.id, spec) });
    return { apply: patchBetween(subject.draft, spec), flags };
  }

  private setting(player: Player, cast: Cast): Setting {
    const subject = player.subject(cast.group);
    return {
      dice: this.dice,
      name: subject.id.name,
      regional: subject.id.location === "us-central1",
      scale: cast.scale,
      adopted: cast.adopted,
      forLastRelease: this.forLastRelease,
      now: player.run.scheduler.now,
      vms: player.run.simulator.vmsOf(subject.key),
      named: Object.keys(subject.asked.instances),
      revision: subject.record?.rollouts.current?.revision ?? 0,
      commands: subject.sent.length,
      fresh: () => ++this.count,
      template: () => this.template(cast),
    };
  }

  private firstTemplate(cast: Cast): string {
    const template = `good-${this.dice.chance(0.7) ? 0 : ++this.count}`;
    cast.templates.push(template);
    return template;
  }

  private template({ templates }: Cast): string {
    if (this.dice.chance(0.15)) return this.dice.pick(templates);
    const kind = this.dice.weighted([
      [32, "good"],
      [9, "sick"],
      [7, "buggy"],
      [1, "missing"],
      [3, "clashing"],
    ]);
    templates.push(`${kind}-${++this.count}`);
    return `${kind}-${this.count}`;
  }
}

/** The last release records a config that is put back as the manifest's, so that the next apply removes it. */
function putsBack(deed: Deed, { asked, timeline }: Subject): boolean {
  const put = "send" in deed && deed.send.type === "instance.put" ? (deed.send.instances as Json) : {};
  return Object.keys(put).some((name) => name in asked.removed && timeline.some(({ spec }) => spec?.instances?.[name]));
}

/** The last release keeps the VMs with which Compute refills a pool of sleepers. */
function drawsOnPool(deed: Deed, { asked: { spec } }: Subject): boolean {
  const sleepsInPool =
    spec?.manager?.standbyPolicy?.mode === "SCALE_OUT_POOL" && spec.schedules?.some(({ standby }) => standby);
  return "colleague" in deed && deed.colleague.kind === "resize" && sleepsInPool === true;
}

/** The JSON merge patch that turns one value into the other. */
function patchBetween(before: Json, after: Json): Json {
  const keys = Object.keys({ ...before, ...after }).filter((key) => !sameJson(before[key], after[key]));
  return Object.fromEntries(
    keys.map((key) => {
      const [from, to = null] = [before[key], after[key]];
      return [key, isObject(from) && isObject(to) ? patchBetween(from, to) : to];
    }),
  );
}
