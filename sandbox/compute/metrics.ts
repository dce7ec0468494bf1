import { hashToUnit } from "./core/random.ts";
import type { Answer, MetricsRange } from "./core/types.ts";
import { errorPercent } from "./group/template.ts";
import type { Vm } from "./group/vm.ts";
import type { World } from "./group/world.ts";
import { parseQuery, type Query, type VmLabels } from "./promql.ts";

/** Each sample is within this share of the template's error ratio. */
const NOISE = 0.1;
const MAX_POINTS = 11_000;

interface Series {
  metric: Record<string, string>;
  valueAt(seconds: number): number | undefined;
}

function labelsOf({ ref, id }: Vm): VmLabels {
  return { instance_name: ref.name, instance_id: id };
}

function seriesOf(world: World, vm: Vm, { labels }: Query): Series {
  return {
    metric: Object.fromEntries(labels.map((label) => [label, labelsOf(vm)[label]])),
    valueAt(seconds) {
      const { instance } = vm;
      const time = Math.round(seconds * 1000);
      if (instance?.startedAt === undefined || time < instance.startedAt || time > world.clock.now) return undefined;
      const noise = (2 * hashToUnit(`${world.seed}/${vm.id}/${time}`) - 1) * NOISE;
      return Math.min(1, (errorPercent(instance.template) / 100) * (1 + noise));
    },
  };
}

// Whatever the query sums or divides, it is taken to ask for an error ratio.
function aggregate(parts: Series[], aggregation: string): Series {
  return {
    metric: {},
    valueAt(seconds) {
      const values = parts.flatMap((part) => part.valueAt(seconds) ?? []);
      if (values.length === 0) return undefined;
      if (aggregation === "max" || aggregation === "min") return Math[aggregation](...values);
      return values.reduce((sum, value) => sum + value) / values.length;
    },
  };
}

function seriesFor(world: World, project: string, query: Query): Series[] {
  const silent = new Set(world.faults.all("silence-metrics").map((fault) => fault.vm));
  const perVm = world.vms
    .inProject(project)
    .filter((vm) => vm.instance?.status === "RUNNING" && !silent.has(vm.ref.name) && query.matches(labelsOf(vm)))
    .map((vm) => seriesOf(world, vm, query));
  return query.aggregation ? [aggregate(perVm, query.aggregation)] : perVm;
}

function timesIn({ start, end, step }: MetricsRange): number[] {
  const points = Math.floor((end - start) / step) + 1;
  if (!(step > 0 && points >= 1 && points <= MAX_POINTS)) {
    throw new SyntaxError(`the range must hold between 1 and ${MAX_POINTS} points`);
  }
  return Array.from({ length: points }, (_, index) => start + index * step);
}

export function queryMetrics(world: World, project: string, promql: string, range?: MetricsRange): Answer {
  try {
    const times = range ? timesIn(range) : [world.clock.now / 1000];
    const result = seriesFor(world, project, parseQuery(promql)).flatMap(({ metric, valueAt }) => {
      const values = times.flatMap((time) => {
        const value = valueAt(time);
        return value === undefined ? [] : [[time, String(value)]];
      });
      return values.length === 0 ? [] : [{ metric, ...(range ? { values } : { value: values[0] }) }];
    });
    return { status: 200, body: { status: "success", data: { resultType: range ? "matrix" : "vector", result } } };
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    return { status: 400, body: { status: "error", errorType: "bad_data", error: `parse error: ${error.message}` } };
  }
}
