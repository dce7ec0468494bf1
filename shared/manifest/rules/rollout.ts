import { type Path, show } from "../problems.ts";
import type { Step } from "../steps.ts";
import { CHECK_TYPES, type CheckSpec, type Share, type Spec } from "../types.ts";
import { selectsVms, VM_IDS, VM_NAMES } from "../vm-placeholders.ts";
import { exactlyOne, type Findings, repeats } from "./finding.ts";
import { recurrenceFindings } from "./schedules.ts";

const STEPS = ["rollout", "steps"];

export function* rolloutFindings({ rollout, manager, template }: Spec): Findings {
  if (!rollout) return;
  if (!manager && !template) {
    const message = "needs manager.instanceTemplate, the template to roll out";
    yield { path: ["rollout"], message, absent: [["manager"], ["template"]] };
  } else if (manager?.versions) {
    const message = "cannot go with manager.versions, a split that stays as written; use manager.instanceTemplate";
    yield { path: ["rollout"], message };
  }

  const { steps = [], checks = [], freeze = [] } = rollout;
  yield* stepFindings(steps);
  yield* repeats(
    checks.map(({ name }) => name),
    (index) => ["rollout", "checks", index, "name"],
  );
  for (const [index, check] of checks.entries()) yield* checkFindings(check, ["rollout", "checks", index]);
  for (const [index, window] of freeze.entries()) yield* recurrenceFindings(window, ["rollout", "freeze", index]);
}

const amount = (share: Share): number => Number.parseFloat(String(share));

function* stepFindings(steps: Step[]): Findings {
  // A count and a share can be compared only at the group's size, which may change.
  const largest = new Map<string, Share>();
  for (const [index, step] of steps.entries()) {
    if ("bake" in step && largest.size === 0) {
      const message = "has no new VM to watch; put a canary step before it";
      yield { path: [...STEPS, index, "bake"], message, absent: [STEPS] };
    }
    if (!("canary" in step)) continue;
    const earlier = largest.get(typeof step.canary);
    if (earlier !== undefined && amount(step.canary) < amount(earlier)) {
      const message = `is ${step.canary}, but an earlier step reaches ${earlier}; each is a total, so steps may not shrink`;
      yield { path: [...STEPS, index, "canary"], message };
    } else {
      largest.set(typeof step.canary, step.canary);
    }
  }
}

function* checkFindings(check: CheckSpec, path: Path): Findings {
  const at = (field: keyof CheckSpec): Path => [...path, field];
  const { promql, min, max, worse } = check;
  yield* exactlyOne(check, [...CHECK_TYPES], path);

  if (promql === undefined) {
    for (const field of ["prometheus", "min", "max", "worse", "minEffect"] as const) {
      if (check[field] === undefined) continue;
      yield { path: at(field), message: "applies only to a promql check; remove it", absent: [at("promql")] };
    }
    return;
  }
  if (min === undefined && max === undefined && worse === undefined) {
    yield {
      path,
      message: "needs min, max or worse to judge its query by",
      absent: [at("min"), at("max"), at("worse")],
    };
  }
  if (min !== undefined && max !== undefined && min > max) {
    yield { path: at("min"), message: `is ${min}, but must be at most max, which is ${max}` };
  }
  if (worse && !selectsVms(promql)) {
    const message =
      'needs ${instances} or ${instanceIds} for worse to tell new VMs from old, as in {instance_name=~"${instances}"}';
    yield { path: at("promql"), message };
  }
  const stray = /\$\{(?!instances\}|instanceIds\})[a-zA-Z]\w{0,40}\}/.exec(promql)?.[0];
  if (stray && /instance/i.test(stray)) {
    yield { path: at("promql"), message: `has ${show(stray)}; did you mean ${/id/i.test(stray) ? VM_IDS : VM_NAMES}?` };
  }
  if (!worse && check.minEffect !== undefined) {
    yield { path: at("minEffect"), message: "applies only with worse; add that, or remove it", absent: [at("worse")] };
  }
}
