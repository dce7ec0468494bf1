import type { JSX } from "preact";
import type { GroupRow } from "../../../shared/model/row.ts";
import { inQueueOrder, VM_STATES, vmStateOf } from "../../../shared/model/states.ts";
import type { VmStatus } from "../../../shared/model/status.ts";
import type { Group } from "../replies.ts";
import { param } from "./address.ts";
import { inWords, whole } from "./format.ts";
import { Badge, Empty } from "./parts.tsx";
import { search } from "./search.ts";
import { type Columns, Filter, Table } from "./table.tsx";
import { templateClass, VM_TONES } from "./tones.ts";

/** Above this, the marks shrink so that the largest group still fits a screen. */
const MANY_VMS = 240;

const byName = new Intl.Collator("en", { numeric: true }).compare;

export function VmsTab({ row, status: { instances } }: Group): JSX.Element {
  if (instances.length === 0) return <Empty title="No VMs">The group has none at the moment.</Empty>;

  const urgency = (vm: VmStatus): number => VM_STATES.indexOf(vmStateOf(vm));
  const vms = instances.toSorted((a, b) => urgency(a) - urgency(b) || byName(a.name, b.name));
  const { found, problem } = search(vms, param("q") ?? "", (vm) => ({
    texts: [vm.name, vm.zone, vm.template, vmStateOf(vm), vm.role, detailOf(vm), vm.waitingFor],
  }));
  const queue = inQueueOrder(instances.filter(({ place }) => place !== undefined));

  return (
    <>
      {queue.length > 0 && (
        <Table label="Queue" name="queue" rows={queue} columns={QUEUE_COLUMNS} keyOf={(vm) => vm.name} />
      )}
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
              {inWords(state)} <b>{whole(vms.filter((vm) => vmStateOf(vm) === state).length)}</b>
            </li>
          ))}
        </ul>
        <Filter label="Filter by name, zone, template or state" />
      </div>
      <Table label="VMs" rows={found} empty={problem} columns={COLUMNS} keyOf={(vm) => `${vm.zone}/${vm.name}`} />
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
              <span key={vm.name} class={`vm ${vmStateOf(vm)}`} />
            ))}
          </div>
        </div>
      ))}
    </section>
  );
}

function VmName({ name, role }: VmStatus): JSX.Element {
  return (
    <span>
      <b>{name}</b> {role === "leader" && <span class="label">leader</span>}
    </span>
  );
}

function readyOf(vms: VmStatus[]): string {
  return `${whole(vms.filter((vm) => vm.ready).length)} of ${whole(vms.length)} ready`;
}

function split(vms: VmStatus[], field: "zone" | "template"): [string, VmStatus[]][] {
  const values = [...new Set(vms.map((vm) => vm[field]))].sort(byName);
  return values.map((value) => [value, vms.filter((vm) => vm[field] === value)]);
}

function detailOf({ status, currentAction, health, config }: VmStatus): string {
  const facts = [status, currentAction !== "NONE" && currentAction, health, config && `config ${config}`];
  return inWords([...new Set(facts)].filter(Boolean).join(", ").toLowerCase());
}

const QUEUE_COLUMNS: Columns<VmStatus> = {
  "In the queue": ({ place }) => (place ? whole(place) : <Badge tone="busy">Now</Badge>),
  VM: VmName,
  "Waiting for": ({ waitingFor }) => waitingFor,
};

const COLUMNS: Columns<VmStatus> = {
  VM: VmName,
  State: (vm) => <Badge tone={VM_TONES[vmStateOf(vm)]}>{inWords(vmStateOf(vm))}</Badge>,
  Zone: (vm) => vm.zone,
  Template: (vm) => vm.template,
  Detail: (vm) => (
    <div class="muted">
      {detailOf(vm)}
      {vm.waitingFor && <small>Waiting for: {vm.waitingFor}</small>}
    </div>
  ),
};
