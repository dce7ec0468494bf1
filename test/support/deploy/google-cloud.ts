// What a deployment meets in a new Google Cloud project. The stand-in gcloud and REST APIs both act on this.

export const MINUTE = 60_000;
export const DAY = 24 * 60 * MINUTE;

/** Google gives two minutes as typical for a change of access, and seven as possible. */
const GRANT_DELAY_MS = 2 * MINUTE;
const AGENT_DELAY_MS = 7 * MINUTE;
const ON_BY_DEFAULT = ["cloudbilling", "logging", "monitoring", "serviceusage", "storage"];

export const TASKS_REGIONS = ["europe-west1", "us-central1"];

export class Refusal extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

export class GoogleCloud {
  /** Only `sleep` and the test move it, so a build takes no time and gives nothing a chance to spread. */
  skippedMs = 0;
  /** By `service/path`. */
  resources = new Map();
  /** When each was deleted, by the same key. */
  deletedAt = new Map();
  policies = new Map();
  /** The bytes of each `bucket/name`. */
  objects = new Map();
  /** Each change that the REST APIs accepted, as `METHOD service/path`. */
  changes = [];
  builds = [];
  enabled = new Set(ON_BY_DEFAULT);
  agents = new Set();
  grantedAt = new Map();
  startedAt = Date.now();

  /** Drover is deployed in the first of `projects`. */
  constructor(projects) {
    this.projects = projects;
    this.project = projects[0];
    this.deployer = `serviceAccount:drover-deployer@${this.project}.iam.gserviceaccount.com`;
  }

  get now() {
    return this.startedAt + this.skippedMs;
  }

  /** A grant's expiry is worked out by the real `date`, which knows nothing of the time that has been skipped. */
  expiryOf(condition) {
    const time = /^request\.time < timestamp\("(.*)"\)$/.exec(condition?.expression)?.[1];
    return time ? Date.parse(time) - Date.now() + this.now : Infinity;
  }

  numberOf(project) {
    return String(100_000_000_000 + this.projects.indexOf(project));
  }

  agentOf(service) {
    return `serviceAccount:service-${this.numberOf(this.project)}@gcp-sa-${service}.iam.gserviceaccount.com`;
  }

  /** The resources whose keys match. */
  all(pattern) {
    return [...this.resources].filter(([key]) => pattern.test(key)).map(([, resource]) => resource);
  }

  policyOf(key) {
    return structuredClone(this.policies.get(key) ?? { etag: btoa("0"), bindings: [] });
  }

  setPolicy(key, { bindings = [], etag }) {
    const before = this.policyOf(key);
    if (etag && etag !== before.etag) throw new Refusal(409, "There were concurrent policy changes.");
    const kept = bindings.filter(({ members }) => members?.length > 0);
    const grantsIn = (list) =>
      list.flatMap(({ role, members, condition }) => members.map((member) => ({ role, member, condition })));
    const known = new Set(grantsIn(before.bindings).map((grant) => JSON.stringify(grant)));
    const added = grantsIn(kept).filter((grant) => !known.has(JSON.stringify(grant)));
    for (const { member } of added) {
      if (!this.exists(member)) throw new Refusal(400, `Service account ${member.split(":")[1]} does not exist.`);
    }
    for (const grant of added) {
      this.grantedAt.set(`${key} ${JSON.stringify(grant)}`, { at: this.now, until: this.expiryOf(grant.condition) });
    }
    this.policies.set(key, { version: 3, etag: btoa(String(Number(atob(before.etag)) + 1)), bindings: kept });
    return this.policyOf(key);
  }

  exists(member) {
    if (member.includes("@gcp-sa-")) return this.agents.has(member);
    if (!member.startsWith("serviceAccount:drover-")) return true;
    return this.resources.has(`iam/projects/${this.project}/serviceAccounts/${member.split(":")[1]}`);
  }

  bindingsOf(member, project) {
    const { bindings } = this.policyOf(`cloudresourcemanager/projects/${project}`);
    return bindings.filter(({ members }) => members.includes(member));
  }

  grant(project, member, role, condition) {
    const key = `cloudresourcemanager/projects/${project}`;
    const { bindings } = this.policyOf(key);
    this.setPolicy(key, { bindings: [...bindings, { role, members: [member], condition }] });
    // Runs that are hours apart on this clock can share a second of the real one, and so write the same condition.
    this.grantedAt.get(`${key} ${JSON.stringify({ role, member, condition })}`).until = this.expiryOf(condition);
  }

  /** Whether the grant is there, has had time to spread, and has not expired. */
  holds(member, role, project = this.project) {
    const delay = this.agents.has(member) ? AGENT_DELAY_MS : GRANT_DELAY_MS;
    return this.bindingsOf(member, project).some(({ role: bound, condition }) => {
      const grant = JSON.stringify({ role, member, condition });
      const { at, until } = this.grantedAt.get(`cloudresourcemanager/projects/${project} ${grant}`) ?? {};
      return bound === role && this.now >= at + delay && this.now < until;
    });
  }

  /** The deployer's roles in every project, in force or not. */
  deployerRoles() {
    return this.projects.flatMap((id) => this.bindingsOf(this.deployer, id).map(({ role }) => `${role} in ${id}`));
  }

  requireApi(service) {
    if (this.enabled.has(service)) return;
    throw new Refusal(403, `${service}.googleapis.com has not been used in project ${this.project} or it is disabled.`);
  }
}
