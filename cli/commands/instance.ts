import { describeGroup } from "../../shared/decide/views/describe.ts";
import type { InstanceSpec, RemovalMode } from "../../shared/manifest/types.ts";
import type { SentToGroup } from "../../shared/model/commands.ts";
import { changesIn, withKeyChanges } from "../../shared/model/instance-patch.ts";
import { own } from "../../shared/model/own.ts";
import type { GroupRecord } from "../../shared/model/record.ts";
import { manifestOf } from "../../shared/model/view.ts";
import { listOf } from "../../shared/model/wording.ts";
import type { Context } from "../context/context.ts";
import { EXIT, type ExitCode, InputError } from "../errors/errors.ts";
import { findGroup } from "../groups/find-group.ts";
import type { WaitOptions } from "../groups/follow.ts";
import { refuseInvalid, submit } from "../groups/submit.ts";
import { readConfigs } from "../input/instance-file.ts";
import { commaWarnings, type InstanceFlags, patchFromFlags } from "../input/instance-flags.ts";
import { MAX_LISTED } from "../terminal/words.ts";
import { renderVmTable } from "../views/vms.ts";

interface PutOptions extends WaitOptions, InstanceFlags {
  file?: string[];
  allowDestroy?: boolean;
}

interface RemoveOptions extends WaitOptions {
  onRemove?: RemovalMode;
  allowDestroy?: boolean;
}

export async function list(context: Context, typed: string): Promise<ExitCode> {
  const { group, record } = await findGroup(context, typed);
  context.output.result({ group, instances: describeGroup(record).status.instances }, ({ instances }, style) =>
    instances.length > 0 ? renderVmTable(instances, style) : `${group} has no VMs.`,
  );
  return EXIT.ok;
}

export async function put(context: Context, typed: string, names: string[], options: PutOptions): Promise<ExitCode> {
  if (!options.file && names.length === 0) throw new InputError("name a VM, or give configs with -f");
  const { backend, group, record } = await findGroup(context, typed);
  const configs = options.file ? await readConfigs(context, options.file, group, names) : configsIn(record, names);
  for (const key of options.removeMetadata ?? []) {
    const without = [...configs].flatMap(([name, config]) => (setsMetadata(config, key) ? [] : [name]));
    if (without.length > 0) context.output.note(notRemoved(key, without), "yellow");
  }
  for (const warning of commaWarnings(options.metadata)) context.output.note(warning, "yellow");
  const { allowDestroy } = options;
  const patch = patchFromFlags(options);
  const putOver = (whole: Map<string, InstanceSpec>): SentToGroup => {
    const patched = [...whole].map(([name, config]) => [name, withKeyChanges(config, changesIn(patch))]);
    return { type: "instance.put", group, instances: Object.fromEntries(patched), allowDestroy };
  };
  if (options.file) return submit(context, [putOver(configs)], options, backend);

  // Flags that do not fit the configs are bad input, which fails here and at once.
  refuseInvalid(putOver(configs));
  const instances = Object.fromEntries(names.map((name) => [name, patch]));
  const olderForm = async (): Promise<SentToGroup> =>
    putOver(configsIn((await backend.store.load(group))?.record ?? record, names));
  const edit = { type: "instance.edit", group, instances, allowDestroy } as const;
  return submit(context, [edit], { ...options, olderForm, shownAs: "instance.put" }, backend);
}

function configsIn(record: GroupRecord, names: string[]): Map<string, InstanceSpec> {
  const { instances } = manifestOf(record).spec;
  return new Map(names.map((name) => [name, own(instances, name) ?? {}]));
}

function setsMetadata({ preservedState }: InstanceSpec, key: string): boolean {
  return Object.hasOwn(preservedState?.metadata ?? {}, key);
}

/** Drover clears only what it set. That is no error, so that a script can run twice. */
function notRemoved(key: string, names: string[]): string {
  return (
    `warning: Drover sets no metadata "${key}" on ${listOf(names, MAX_LISTED)}, so it removes none. ` +
    "To remove an item that another tool set, first put it with --metadata and --wait."
  );
}

export async function remove(
  context: Context,
  typed: string,
  names: string[],
  options: RemoveOptions,
): Promise<ExitCode> {
  const { backend, group } = await findGroup(context, typed);
  const { onRemove, allowDestroy } = options;
  return submit(context, [{ type: "instance.remove", group, names, onRemove, allowDestroy }], options, backend);
}

export async function restart(
  context: Context,
  verb: "restart" | "replace",
  typed: string,
  names: string[],
  options: WaitOptions,
): Promise<ExitCode> {
  const { backend, group } = await findGroup(context, typed);
  // An older deployment suggests the nearest command that it knows, which would remove configs or restart every VM.
  const ifUnreadable = `this deployment does not know instance ${verb}, so no VM was touched`;
  return submit(context, [{ type: `instance.${verb}`, group, names }], { ...options, ifUnreadable }, backend);
}
