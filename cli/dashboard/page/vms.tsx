import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { VmStatus } from "../../../shared/model/status.ts";
import type { GroupReply, GroupRow } from "../replies.ts";
import { inWords, matchesQuery, whole } from "./format.ts";
import { Badge, Empty, Filter, Table } from "./parts.tsx";
import { stateOf, templateClass, VM_STATES, VM_TONES } from "./tones.ts";

/** Above this, the marks shrink so that the largest group still fits a screen. */
const MANY_VMS = 240;

const byName = new Intl.Collator("en", { numeric: true }).compare;

export function VmsTab({ row, status: { instances } }: GroupReply): JSX.Element {
  const [query, setQuery] = useState("");
  if (instances.length === 0) return <Empty title="No VMs">The group has none at the moment.</Empty>;

  const urgency = (vm: VmStatus): number => VM_STATES.indexOf(stateOf(vm));
  const vms = instances.toSorted((a, b) => urgency(a) - urgency(b) || byName(a.name, b.name));
  const shown = vms.filter((vm) => matchesQuery(query, [vm.name, vm.zone, vm.template, stateOf(vm), vm.waitingFor]));

  return (
    <>
      <div class={`grid ${vms.length > MANY_VMS ? "dense" : ""}`}>
        {split(vms, "zone").map(([zone, inZone]) => (
          <Zone key={zone} row={row} zone={zone} vms={inZone} />
        ))}
      </div>
      <div class="heading">
        <ul class="legend" aria-label="VMs by health">
          {VM_STATES.map((state) => (
            <li key={state}>
              <span class={`vm ${state}`} />
              {inWords(state)} <b>{whole(vms.filter((vm) => stateOf(vm) === state).length)}</b>
            </li>
          ))}
        </ul>
        <Filter label="Filter by name, zone, template or state" query={query} onChange={setQuery} />
      </div>
      <Table key={query} label="VMs" rows={shown} columns={COLUMNS} keyOf={(vm) => `${vm.zone}/${vm.name}`} />
    </>
  );
}

function Zone({ row, zone, vms }: { row: GroupRow; zone: string; vms: VmStatus[] }): JSX.Element {
  return (
    <section class="card stack" aria-label={zone}>
      <div class="heading">
        <h3>{zone || "Not yet placed"}</h3>
        <small>{readyOf(vms)}</small>
      </div>
      {split(vms, "template").map(([template, onTemplate]) => (
        <div key={template} class={templateClass(row, template)}>
          <small>
            <b>{template}</b> · {readyOf(onTemplate)}
          </small>
          <div class="herd" aria-hidden="true">
            {onTemplate.map((vm) => (
              <span key={vm.name} class={`vm ${stateOf(vm)}`} title={`${vm.name}: ${stateOf(vm)}`} />
            ))}
          </div>
        </div>
      ))}
    </section>
  );
}

function readyOf(vms: VmStatus[]): string {
  return `${whole(vms.filter((vm) => vm.ready).length)} of ${whole(vms.length)} ready`;
}

function split(vms: VmStatus[], field: "zone" | "template"): [string, VmStatus[]][] {
  const values = [...new Set(vms.map((vm) => vm[field]))].sort(byName);
  return values.map((value) => [value, vms.filter((vm) => vm[field] === value)]);
}

const COLUMNS: Record<string, (vm: VmStatus) => JSX.Element | string> = {
  VM: (vm) => <b>{vm.name}</b>,
  State: (vm) => <Badge tone={VM_TONES[stateOf(vm)]}>{inWords(stateOf(vm))}</Badge>,
  Zone: (vm) => vm.zone,
  Template: (vm) => vm.template,
  Detail: ({ status, currentAction, health, config, waitingFor }) => {
    const facts = [status, currentAction !== "NONE" && currentAction, health, config && `config ${config}`];
    return (
      <div class="muted">
        {inWords([...new Set(facts)].filter(Boolean).join(", ").toLowerCase())}
        {waitingFor && <small>Waiting for: {waitingFor}</small>}
      </div>
    );
  },
};
