import type { JSX } from "preact";
import type { CheckView } from "../../../shared/model/view.ts";
import { countOf } from "../../../shared/model/wording.ts";
import { measured, percent } from "./format.ts";
import { Badge } from "./parts.tsx";
import type { Times } from "./times.ts";

type Measurement = CheckView["measurements"][number];

const VERDICTS = {
  pass: { tone: "good", words: "Passing" },
  fail: { tone: "bad", words: "Failing" },
  noData: { tone: "idle", words: "No data" },
} as const;

export function CheckCard({ check, times }: { check: CheckView; times: Times }): JSX.Element {
  const { name, dryRun, failures, failureLimit, measurements } = check;
  const latest = measurements.at(-1);
  const { tone, words } = latest ? VERDICTS[latest.verdict] : ({ tone: "idle", words: "Not measured" } as const);
  return (
    <section class="card stack check" aria-label={`Check ${name}`}>
      <div class="heading">
        <div class="title">
          <h3>{name}</h3>
          <Badge tone={tone}>{words}</Badge>
        </div>
        <small>{dryRun ? "Dry run" : `${countOf(failures, "failure")}, ${failureLimit} allowed`}</small>
      </div>
      {latest && <Plot check={check} latest={latest} times={times} />}
      <small>{latest?.message ?? "It starts with the first canary VM."}</small>
      {latest && (
        <details>
          <summary>{countOf(measurements.length, "measurement")}</summary>
          {measurements.toReversed().map(({ at, verdict, message }) => (
            <small key={at}>
              {times.clock(at)} {VERDICTS[verdict].words}: {message}
            </small>
          ))}
        </details>
      )}
    </section>
  );
}

/** Values against time, over a strip of verdicts. A check with no values, such as a webhook, has the strip alone. */
function Plot({ check, latest, times }: { check: CheckView; latest: Measurement; times: Times }): JSX.Element {
  const { measurements } = check;
  const [first = latest] = measurements;
  const span = Date.parse(latest.at) - Date.parse(first.at);
  const x = ({ at }: Measurement): number => (span > 0 ? (Date.parse(at) - Date.parse(first.at)) / span : 0.5);

  return (
    <figure class="plot">
      {measurements.some(({ value }) => value !== undefined) && <Values check={check} x={x} />}
      <div class="verdicts" aria-hidden="true">
        {measurements.map(({ at, verdict }) => (
          <span key={at} class={VERDICTS[verdict].tone} />
        ))}
      </div>
      <figcaption>
        <span>{times.clock(first.at)}</span>
        {measurements.some(({ baseline }) => baseline !== undefined) && (
          <span>
            <span class="key value" /> new VMs <span class="key baseline" /> old VMs
          </span>
        )}
        <span>{times.clock(latest.at)}</span>
      </figcaption>
    </figure>
  );
}

function Values({ check, x }: { check: CheckView; x: (measurement: Measurement) => number }): JSX.Element {
  const { measurements, min, max } = check;
  const values = [min, max, ...measurements.flatMap(({ value, baseline }) => [value, baseline])];
  const known = values.filter((value) => value !== undefined);
  const low = 0 - roundAbove(-Math.min(...known));
  const high = roundAbove(Math.max(...known));
  const y = (value: number): number => (value - low) / (high - low || 1);

  /** The line breaks where there was no data. */
  const line = (field: "value" | "baseline"): string =>
    measurements
      .map((measurement, index) => {
        const value = measurement[field];
        if (value === undefined) return "";
        const pen = measurements[index - 1]?.[field] === undefined ? "M" : "L";
        return `${pen}${x(measurement) * 100} ${100 - y(value) * 100}h0`;
      })
      .join("");

  return (
    <div class="area" aria-hidden="true">
      {[...new Set([low, high])].map((value) => (
        <div key={value} class="rule" style={{ bottom: percent(y(value)) }}>
          <span>{measured(value)}</span>
        </div>
      ))}
      {Object.entries({ min, max }).map(
        ([bound, value]) =>
          value !== undefined && (
            <div key={bound} class="rule limit" style={{ bottom: percent(y(value)) }}>
              <span>
                {bound} {measured(value)}
              </span>
            </div>
          ),
      )}
      <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
        <path class="baseline" d={line("baseline")} />
        <path class="value" d={line("value")} />
      </svg>
      {measurements.map(
        (measurement) =>
          measurement.value !== undefined && (
            <span
              key={measurement.at}
              class="point"
              style={{ left: percent(x(measurement)), bottom: percent(y(measurement.value)) }}
            />
          ),
      )}
    </div>
  );
}

/** The end of an axis that starts at zero: one significant digit, with room to spare. */
function roundAbove(value: number): number {
  if (value <= 0) return 0;
  const roomy = value * 1.2;
  const unit = 10 ** Math.floor(Math.log10(roomy));
  return Math.ceil(roomy / unit) * unit;
}
