import { onPath } from "../support/emulators.ts";
import { missingNamespaces, type Program } from "../support/machines/guest.ts";
import { type Cluster, READ_TIMEOUT_MS, WRITE_TIMEOUT_MS } from "./cluster.ts";

export const ETCD_PORT = 2379;
const MEMBERS = ["etcd-0", "etcd-1", "etcd-2", "etcd-3", "etcd-4"];

const peerUrl = (address: string) => `http://${address}:2380`;

/** `peers` has every member's address, by name. */
export function etcdMember(name: string, peers: Record<string, string>): Program {
  const clientUrl = `http://${peers[name]}:${ETCD_PORT}`;
  const flags = {
    name,
    "data-dir": "etcd",
    "listen-client-urls": clientUrl,
    "advertise-client-urls": clientUrl,
    "listen-peer-urls": peerUrl(peers[name]),
    "initial-advertise-peer-urls": peerUrl(peers[name]),
    "initial-cluster": Object.entries(peers).map(([peer, address]) => `${peer}=${peerUrl(address)}`),
    // Three times the default, so that a busy machine starts no election.
    "election-timeout": 3000,
    "heartbeat-interval": 300,
    // The default from 3.5. Without it, a member that comes back can depose the leader.
    "pre-vote": true,
  };
  return { command: ["etcd", ...Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`)] };
}

async function call(address: string, method: string, body: object, timeoutMs = READ_TIMEOUT_MS) {
  const request = { method: "POST", body: JSON.stringify(body), signal: AbortSignal.timeout(timeoutMs) };
  const reply = await fetch(`http://${address}:${ETCD_PORT}/v3/${method}`, request);
  const text = await reply.text();
  if (!reply.ok) throw new Error(`etcd answered ${reply.status}: ${text}`);
  return JSON.parse(text);
}

const statusOf = (address: string) => call(address, "maintenance/status", {});
const leads = (status) => status.leader === status.header.member_id;

export const etcd: Cluster = {
  name: "etcd",
  example: "examples/clusters/etcd.yaml",
  members: MEMBERS,
  missing: missingNamespaces ?? (onPath("etcd") ? undefined : "needs etcd on PATH"),
  failoverSeconds: 10,
  healthCheck: { port: ETCD_PORT, path: "/version" },

  program: ({ vm }, { machines }) =>
    etcdMember(vm.name, Object.fromEntries(MEMBERS.map((name) => [name, machines.addressOf(name)]))),

  async form({ machines, firstLeader }) {
    const statuses = await Promise.all(MEMBERS.map((name) => statusOf(machines.addressOf(name))));
    const wanted = statuses[MEMBERS.indexOf(firstLeader)];
    if (leads(wanted)) return true;
    const leader = MEMBERS[statuses.findIndex(leads)];
    const targetID = wanted.header.member_id;
    if (leader) await call(machines.addressOf(leader), "maintenance/transfer-leadership", { targetID });
    return false;
  },

  connect: (address) => ({
    async leadsIn() {
      const status = await statusOf(address);
      return leads(status) ? Number(status.raftTerm) : undefined;
    },
    write: (id) => call(address, "kv/put", { key: btoa(String(id)) }, WRITE_TIMEOUT_MS),
    async readAll() {
      const { kvs = [] } = await call(address, "kv/range", {
        key: btoa("0"),
        range_end: btoa(":"),
        serializable: true,
      });
      return kvs.map(({ key }) => Number(atob(key)));
    },
    close: async () => {},
  }),
};
