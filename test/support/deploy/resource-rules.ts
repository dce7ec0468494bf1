// What Google checks and fills in when each kind of resource is saved, by the name of its collection.
import { DAY, Refusal, TASKS_REGIONS } from "./google-cloud.ts";

const NEW_PROJECT_MAX_INSTANCES = 10;
const QUEUE_NAME_HELD_MS = 3 * DAY;
export const ROLE_UNDELETE_MS = 7 * DAY;
const ROLE_NAME_HELD_MS = 37 * DAY;

const isHeld = (cloud, key, forMs) => cloud.now < (cloud.deletedAt.get(key) ?? -Infinity) + forMs;

export const RULES = {
  queues(cloud, queue, key) {
    const region = queue.name.split("/")[3];
    if (!TASKS_REGIONS.includes(region)) throw new Refusal(400, `Location '${region}' is not a valid location.`);
    if (isHeld(cloud, key, QUEUE_NAME_HELD_MS)) {
      throw new Refusal(400, "The queue cannot be created because a queue with this name existed too recently.");
    }
    return { state: "RUNNING" };
  },

  roles(cloud, _role, key) {
    if (!isHeld(cloud, key, ROLE_NAME_HELD_MS)) return {};
    throw new Refusal(400, "You can't create a role_id which has been marked for deletion.");
  },

  functions(cloud, { name, buildConfig, serviceConfig }) {
    if (serviceConfig.maxInstanceCount > NEW_PROJECT_MAX_INSTANCES) {
      throw new Refusal(400, `Max instances must be set to ${NEW_PROJECT_MAX_INSTANCES} or fewer.`);
    }
    const { bucket, object } = buildConfig.source.storageSource;
    if (!cloud.objects.has(`${bucket}/${object}`)) throw new Refusal(400, `gs://${bucket}/${object} does not exist.`);
    const environmentVariables = { ...serviceConfig.environmentVariables, LOG_EXECUTION_ID: "true" };
    const uri = `https://${name.split("/").at(-1)}.a.run.app`;
    return { state: "ACTIVE", serviceConfig: { ...serviceConfig, environmentVariables, uri } };
  },

  triggers(cloud) {
    if (cloud.holds(cloud.agentOf("eventarc"), "roles/eventarc.serviceAgent")) return {};
    throw new Refusal(400, "Permission denied while using the Eventarc Service Agent.");
  },

  sinks(cloud, { name }, key) {
    const writerIdentity = `serviceAccount:service-${cloud.numberOf(key.split("/")[2])}@gcp-sa-logging.iam.gserviceaccount.com`;
    cloud.agents.add(writerIdentity);
    return { name: name.split("/").at(-1), writerIdentity };
  },

  serviceAccounts(_cloud, { name }) {
    return { email: name.split("/").at(-1), projectId: name.split("/")[1], uniqueId: "1" };
  },

  metrics: (_cloud, { name }) => ({ name: name.split("/").at(-1) }),
  jobs: () => ({ state: "ENABLED" }),
  fields: (_cloud, { ttlConfig }) => ({ ttlConfig: ttlConfig && { state: "ACTIVE" } }),
  indexes: (_cloud, { fields }) => ({ fields: [...fields, { fieldPath: "__name__", order: "ASCENDING" }] }),
};
