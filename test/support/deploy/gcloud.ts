// The gcloud commands that a deployment runs, as the project's Owner. Each gives the lines that it prints.
import { parseArgs } from "node:util";
import { Refusal, TASKS_REGIONS } from "./google-cloud.ts";

const VALUE_FLAGS =
  "condition config display-name filter flatten format gcs-source-staging-dir member role service substitutions";
const SWITCHES = "all async h ongoing public-access-prevention stream uniform-bucket-level-access versioning";
const FLAGS = Object.fromEntries([
  ...VALUE_FLAGS.split(" ").map((name) => [name, { type: "string" }]),
  ...SWITCHES.split(" ").map((name) => [name, { type: "boolean" }]),
]);

const bucketKey = (url) => `storage/b/${url.slice("gs://".length)}`;
const accountKey = (cloud, email) => `iam/projects/${cloud.project}/serviceAccounts/${email}`;

function need(isSo, otherwise) {
  if (!isSo) throw new Refusal(400, otherwise);
}

function create(cloud, key, resource) {
  need(!cloud.resources.has(key), `${key} already exists.`);
  cloud.resources.set(key, resource);
}

function parseCondition(text) {
  if (text === "None") return undefined;
  const { expression, title } = Object.fromEntries(text.split(",").map((pair) => pair.split(/=(.*)/)));
  return { expression, title };
}

/** Each is given the cloud, its positional arguments and its flags. */
const COMMANDS = {
  "projects describe"(cloud, [id], { format }) {
    need(cloud.projects.includes(id), `No project ${id}.`);
    return format === "none" ? [] : [cloud.numberOf(id)];
  },
  "projects get-iam-policy"(cloud, [id], { filter }) {
    need(cloud.projects.includes(id), `No project ${id}.`);
    return cloud.bindingsOf(filter.replace("bindings.members:", ""), id).map(({ role }) => role);
  },
  "projects add-iam-policy-binding"(cloud, [id], { member, role, condition }) {
    need(cloud.projects.includes(id), `No project ${id}.`);
    cloud.grant(id, member, role, parseCondition(condition));
  },
  "projects remove-iam-policy-binding"(cloud, [id], { member, role, all }) {
    need(all, "The policy has conditions, so give --condition or --all.");
    const key = `cloudresourcemanager/projects/${id}`;
    const policy = cloud.policyOf(key);
    for (const binding of policy.bindings.filter((binding) => binding.role === role)) {
      binding.members = binding.members.filter((held) => held !== member);
    }
    cloud.setPolicy(key, policy);
  },

  "services enable"(cloud, services) {
    for (const service of services) cloud.enabled.add(service.split(".")[0]);
  },
  "beta services identity create"(cloud, _, { service, h }) {
    if (h) return;
    cloud.requireApi(service.split(".")[0]);
    cloud.agents.add(cloud.agentOf(service.split(".")[0]));
  },

  "iam service-accounts describe": (cloud, [email]) =>
    need(cloud.resources.has(accountKey(cloud, email)), "Not found."),
  "iam service-accounts create": (cloud, [id]) =>
    create(cloud, accountKey(cloud, `${id}@${cloud.project}.iam.gserviceaccount.com`), { name: id }),

  "storage buckets list": (cloud) => cloud.all(/^storage\/b\//).map(({ name }) => name),
  "storage buckets create": (cloud, [url]) => create(cloud, bucketKey(url), { name: url.slice("gs://".length) }),
  "storage buckets update"(cloud, [url], { versioning }) {
    cloud.resources.get(bucketKey(url)).versioning = { enabled: versioning };
  },
  "storage cat"(cloud, [url]) {
    const bytes = cloud.objects.get(url.slice("gs://".length));
    need(bytes, `${url} matched no objects.`);
    return [bytes.toString()];
  },

  "tasks locations list"(cloud) {
    cloud.requireApi("cloudtasks");
    return TASKS_REGIONS;
  },
  "firestore databases list"(cloud, _, { filter, format }) {
    cloud.requireApi("firestore");
    need(!filter, "The stand-in takes no --filter here: gcloud warns about one when there is no database.");
    const fields = /^value\((.*)\)$/.exec(format)[1].split(",");
    return cloud
      .all(/^firestore\/.*\/databases\/[^/]+$/)
      .map((database) => fields.map((field) => database[field]).join("\t"));
  },

  "builds submit": (cloud, [source], flags, { submit }) => {
    cloud.requireApi("cloudbuild");
    need(flags.async, "The stand-in only submits with --async.");
    return submit(source, flags).then(({ id }) => [id]);
  },
  "builds list"(cloud, _, { filter }) {
    cloud.requireApi("cloudbuild");
    const isListed = ({ status, tags }) => status === "WORKING" && tags.includes(filter.replace("tags=", ""));
    return cloud.builds.filter(isListed).map(({ id }) => id);
  },
  "builds log": (cloud, [id]) => cloud.builds[id].ended.then((log) => [log]),
  "builds describe": (cloud, [id]) => [cloud.builds[id].status],
  "builds cancel"(cloud, [id]) {
    cloud.builds[id].status = "CANCELLED";
  },
};

/** `refuse(words)` says whether this command should fail. `submit` starts a build. */
export async function runGcloud(cloud, args, { refuse, submit }) {
  const name = Object.keys(COMMANDS).find((command) => args.join(" ").startsWith(`${command} `));
  if (!name) throw new Error(`The stand-in has no gcloud ${args.join(" ")}`);
  need(!refuse(args.join(" ")), `gcloud ${name} was refused.`);
  const { positionals, values } = parseArgs({
    args: args.slice(name.split(" ").length),
    options: FLAGS,
    allowPositionals: true,
  });
  return (await COMMANDS[name](cloud, positionals, values, { submit })) ?? [];
}
