import { expect } from "vitest";
import { ComputeSimulator } from "../../../sandbox/compute/simulator.ts";

export const START = Date.parse("2027-01-04T12:00:00Z");
export const ZONE = "us-central1-a";
export const REGION = "us-central1";

export const template = (name) => `global/instanceTemplates/${name}`;
export const autohealing = (initialDelaySec = 120) => ({
  autoHealingPolicies: [{ healthCheck: "global/healthChecks/alive", initialDelaySec }],
});
export const proactive = (surge, unavailable, more = {}) => ({
  updatePolicy: { type: "PROACTIVE", maxSurge: { fixed: surge }, maxUnavailable: { fixed: unavailable }, ...more },
});
export const uuid = (digit) => `${String(digit).repeat(8)}-0000-4000-8000-000000000000`;

export function tally(values) {
  const counts = {};
  for (const value of values) counts[value] = (counts[value] ?? 0) + 1;
  return counts;
}

/** A simulator and shorthand for the group `web` of project `shop`. Paths are relative to the group's location. */
export function cloud({ location = ZONE, ...options } = {}) {
  const audit = [];
  const extremes = { fewestHealthy: Number.POSITIVE_INFINITY, mostVms: 0, watching: false };
  const key = `shop/${location}/web`;
  const sim = new ComputeSimulator({
    startTime: START,
    onAuditEntry: (entry) => audit.push(entry),
    onVmChange() {
      if (!extremes.watching) return;
      const vms = sim.vmsOf(key);
      extremes.fewestHealthy = Math.min(extremes.fewestHealthy, vms.filter((vm) => vm.healthy).length);
      extremes.mostVms = Math.max(extremes.mostVms, vms.length);
    },
    ...options,
  });
  const scope = `${location === REGION ? "regions" : "zones"}/${location}`;
  const web = "instanceGroupManagers/web";

  function send(method, path, body, query) {
    const full = path.startsWith("/") ? path : `/${scope}/${path}`;
    return sim.request({ method, path: `/compute/v1/projects/shop${full}`, body, query });
  }
  function ok(method, path, body, query) {
    const answer = send(method, path, body, query);
    expect(answer.body.error?.message).toBeUndefined();
    return answer.body;
  }
  const wait = (seconds) => sim.advanceTo(sim.now + seconds * 1000);
  /** Sends a change and returns its operation as it is three seconds later. */
  function change(method, path, body, query) {
    const { selfLink } = ok(method, path, body, query);
    wait(3);
    return ok("GET", selfLink.replace(/.*\/projects\/[^/]+/, ""));
  }
  const vms = () => sim.vmsOf(key);
  const links = (names) =>
    names.map((name) => `zones/${vms().find((vm) => vm.name === name)?.zone ?? ZONE}/instances/${name}`);

  return {
    sim,
    key,
    web,
    audit,
    send,
    ok,
    wait,
    change,
    vms,
    links,
    insert: (fields = {}) =>
      send("POST", "instanceGroupManagers", {
        name: "web",
        instanceTemplate: template("v1"),
        targetSize: 3,
        ...fields,
      }),
    /** Creates the group and lets it come up. */
    create(fields) {
      expect(this.insert(fields).body.error?.message).toBeUndefined();
      wait(100);
      return this;
    },
    group: () => ok("GET", web),
    patch: (body) => change("PATCH", web, body),
    post: (verb, body, query) => change("POST", `${web}/${verb}`, body, query),
    onVms: (verb, names, more = {}) => change("POST", `${web}/${verb}`, { instances: links(names), ...more }),
    managed: () => ok("POST", `${web}/listManagedInstances`).managedInstances ?? [],
    configs: () => ok("POST", `${web}/listPerInstanceConfigs`).items ?? [],
    names: () => vms().map((vm) => vm.name),
    templates: () => tally(vms().map((vm) => vm.template)),
    /** Starts noting the extremes that the group passes through. */
    watch: () => Object.assign(extremes, { watching: true }),
    /** Returns a function that lists what has happened to VMs since. */
    mark() {
      const from = sim.vmLog.length;
      return () => sim.vmLog.slice(from);
    },
  };
}
