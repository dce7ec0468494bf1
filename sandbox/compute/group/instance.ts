import { isDeepStrictEqual } from "node:util";
import { auditActivity } from "../core/audit.ts";
import { ApiError } from "../core/errors.ts";
import { projectNumber, regionOf, scopePath } from "../core/links.ts";
import { wantedState } from "./config.ts";
import { planHoldings, takeHoldings } from "./holdings.ts";
import { type Disruption, strongest, type Version } from "./spec.ts";
import { actionBetween, type Template, templateAt } from "./template.ts";
import type { Blueprint, Instance, Vm } from "./vm.ts";

const quotaKey = ({ ref }: Vm): string => `${ref.project}/${regionOf(ref)}`;

/** What an update to this version makes of the VM: it brings pending configs along. */
export function latestBlueprint(vm: Vm, version: Version): Blueprint {
  return { version, preserved: wantedState(vm), common: vm.group.common };
}

function templateFor(vm: Vm, { version }: Blueprint): Template {
  const { instance } = vm;
  if (instance?.blueprint.version.instanceTemplate === version.instanceTemplate) return instance.template;
  return templateAt(vm.group.world, version.instanceTemplate);
}

/** The least disruption that takes the VM's instance to the blueprint. Throws if the template is gone. */
export function leastAction(vm: Vm, to: Blueprint): Disruption {
  if (!vm.instance) return "NONE";
  const from = vm.instance.blueprint;
  const bootDevice = [...vm.holdings.values()].find((holding) => holding.boot)?.device ?? "";
  const differIn = (part: (blueprint: Blueprint) => unknown): boolean => !isDeepStrictEqual(part(from), part(to));
  const needsNewInstance =
    differIn(({ preserved }) => preserved.disks?.[bootDevice]?.source) ||
    differIn(({ preserved }) => Object.values(preserved.internalIPs ?? {}).map((ip) => ip.ipAddress));
  return strongest(
    actionBetween(vm.instance.template, templateFor(vm, to)),
    needsNewInstance ? "REPLACE" : "NONE",
    differIn(({ preserved, common }) => [preserved, common]) ? "REFRESH" : "NONE",
  );
}

export function checkStock({ group, ref }: Vm): void {
  if (!group.world.faults.isStockedOut(ref.location)) return;
  const message = `The zone '${scopePath(ref)}' does not have enough resources available to fulfill the request.`;
  throw new ApiError(503, `${message} Try a different zone, or try again later.`, "ZONE_RESOURCE_POOL_EXHAUSTED");
}

function checkQuota(vm: Vm): void {
  const { faults, instanceCounts } = vm.group.world;
  const region = regionOf(vm.ref);
  const quota = faults.quota("vm-quota", vm.ref.project, region);
  if (!quota || (instanceCounts.get(quotaKey(vm)) ?? 0) < quota.limit) return;
  throw new ApiError(403, `Quota 'INSTANCES' exceeded. Limit: ${quota.limit}.0 in region ${region}.`, "QUOTA_EXCEEDED");
}

function countInstance(vm: Vm, change: number): void {
  const { instanceCounts } = vm.group.world;
  instanceCounts.set(quotaKey(vm), (instanceCounts.get(quotaKey(vm)) ?? 0) + change);
}

/** Creates the VM's instance from its intended blueprint, or throws and changes nothing. */
export function createInstance(vm: Vm): void {
  const { world } = vm.group;
  checkQuota(vm);
  checkStock(vm);
  const template = templateFor(vm, vm.intended);
  takeHoldings(vm, planHoldings(vm, template), true);
  if (!world.switches.idSurvivesRecreation) vm.id = world.random.id();
  vm.instance = {
    blueprint: vm.intended,
    template,
    createdFrom: template.ref,
    status: "STAGING",
    createdAt: world.clock.now,
    bootedAt: Number.POSITIVE_INFINITY,
    verified: false,
    crashed: false,
  };
  dropForcedHealth(vm, template);
  countInstance(vm, 1);
}

/** Brings a live instance to the intended blueprint, or throws and changes nothing. */
export function reconfigure(vm: Vm, instance: Instance): void {
  const template = templateFor(vm, vm.intended);
  takeHoldings(vm, planHoldings(vm, template), false);
  instance.blueprint = vm.intended;
  instance.template = template;
  dropForcedHealth(vm, template);
}

export function destroyInstance(vm: Vm): void {
  if (vm.instance) countInstance(vm, -1);
  vm.instance = undefined;
}

function dropForcedHealth(vm: Vm, template: Template): void {
  if (vm.forcedHealth?.template !== template.ref.name) vm.forcedHealth = undefined;
}

/** The two entries that the group's service agent leaves. Neither names the group. */
export function auditInstance(vm: Vm, verb: "insert" | "delete", error?: ApiError): void {
  const { world } = vm.group;
  const id = world.operations.newName();
  const principal = `${projectNumber(vm.ref.project)}@cloudservices.gserviceaccount.com`;
  const subject = { target: vm.ref, targetId: vm.id, verb, version: "v1", principal, byGroup: true };
  auditActivity(world, subject, { operation: { id, first: true }, request: { name: vm.ref.name } });
  auditActivity(world, subject, { operation: { id, last: true }, error });
}
