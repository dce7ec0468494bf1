import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { stringify } from "yaml";
import { onPath } from "../support/emulators.ts";
import { type Cluster, READ_TIMEOUT_MS, WRITE_TIMEOUT_MS } from "./cluster.ts";
import { ETCD_PORT, etcd, etcdMember } from "./etcd.ts";

const API_PORT = 8008;
const MEMBERS = ["pg-0", "pg-1", "pg-2"];
/** One etcd outside the group holds Patroni's leader key. */
const STORE = "store";

const VERSIONS = "/usr/lib/postgresql";
const BIN = (existsSync(VERSIONS) ? readdirSync(VERSIONS) : [])
  .map((version) => join(VERSIONS, version, "bin"))
  .findLast((folder) => existsSync(join(folder, "initdb")));

const BOOTSTRAP = {
  dcs: {
    ttl: 20,
    loop_wait: 2,
    retry_timeout: 9,
    synchronous_mode: true,
    synchronous_mode_strict: true,
    postgresql: { use_pg_rewind: true },
  },
  initdb: ["no-sync", "data-checksums", { "wal-segsize": "1" }],
};

function configOf(name: string, address: string, folder: string, storeAddress: string) {
  const [api, database] = [`${address}:${API_PORT}`, `${address}:5432`];
  return {
    scope: "pg",
    name,
    restapi: { listen: api, connect_address: api },
    etcd3: { hosts: `${storeAddress}:${ETCD_PORT}` },
    watchdog: { mode: "off" },
    postgresql: {
      listen: database,
      connect_address: database,
      bin_dir: BIN,
      data_dir: join(folder, "data"),
      pgpass: join(folder, "pgpass"),
      authentication: { superuser: { username: "postgres" }, replication: { username: "replicator" } },
      pg_hba: ["host all all 127.0.0.0/8 trust", "host replication all 127.0.0.0/8 trust"],
      basebackup: ["no-sync", { checkpoint: "fast" }],
      // Shared memory in files goes with the folder, even after a kill.
      parameters: { shared_buffers: "16MB", dynamic_shared_memory_type: "mmap", unix_socket_directories: "" },
    },
  };
}

function poolFor(host: string, timeoutMs: number) {
  const pool = new pg.Pool({
    host,
    port: 5432,
    user: "postgres",
    connectionTimeoutMillis: timeoutMs,
    query_timeout: timeoutMs,
  });
  // An idle connection breaks when its server stops. The next query opens another.
  return pool.on("error", () => {});
}

/** A WAL file's name begins with its timeline. */
const TIMELINE = "SELECT left(pg_walfile_name(pg_current_wal_lsn()), 8) AS timeline WHERE NOT pg_is_in_recovery()";

export const patroni: Cluster = {
  name: "PostgreSQL under Patroni",
  example: "examples/clusters/patroni.yaml",
  members: MEMBERS,
  missing:
    etcd.missing ?? (BIN && onPath("patroni") ? undefined : `needs patroni on PATH, and PostgreSQL in ${VERSIONS}`),
  failoverSeconds: BOOTSTRAP.dcs.ttl + 5,
  healthCheck: { port: API_PORT, path: "/health" },

  prepare({ machines }) {
    machines.startService(STORE, ({ address }) => etcdMember(STORE, { [STORE]: address }));
  },

  program({ vm, address, folder }, { machines, firstLeader }) {
    const config = configOf(vm.name, address, folder, machines.addressOf(STORE));
    // A node that may not make the database waits for the one that may.
    const bootstrap = vm.name === firstLeader ? BOOTSTRAP : undefined;
    writeFileSync(join(folder, "patroni.yaml"), stringify({ ...config, bootstrap }));
    return { command: ["patroni", "patroni.yaml"], env: { HOME: folder }, unprivileged: true };
  },

  async form({ machines, firstLeader }) {
    const pool = poolFor(machines.addressOf(firstLeader), READ_TIMEOUT_MS);
    try {
      const { rows } = await pool.query("SELECT sync_state FROM pg_stat_replication WHERE state = 'streaming'");
      if (String(rows.map((row) => row.sync_state).sort()) !== "async,sync") return false;
      // No unique key: a repeated write must wait for the standby like the first, and not succeed by doing nothing.
      await pool.query("CREATE TABLE IF NOT EXISTS writes (id int)");
      return true;
    } finally {
      await pool.end();
    }
  },

  connect(address) {
    const [reader, writer] = [poolFor(address, READ_TIMEOUT_MS), poolFor(address, WRITE_TIMEOUT_MS)];
    return {
      leadsIn: async () => (await reader.query(TIMELINE)).rows.map((row) => Number.parseInt(row.timeline, 16))[0],
      write: async (id) => void (await writer.query("INSERT INTO writes VALUES ($1)", [id])),
      readAll: async () => (await reader.query("SELECT id FROM writes")).rows.map((row) => row.id),
      close: async () => void (await Promise.all([reader.end(), writer.end()])),
    };
  },
};
