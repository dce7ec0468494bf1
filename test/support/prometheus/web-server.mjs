// What a VM runs in the Prometheus tests: a service that fails every FAIL_EVERY-th request, and counts its answers.
import { createServer } from "node:http";
import { totalmem } from "node:os";

const { ADDRESS, PORT, FAIL_EVERY } = process.env;
// As with Prometheus's client libraries, a code has no series until it first occurs.
const answers = new Map([[200, 0]]);
let served = 0;
let metrics = "";

function serve() {
  const code = ++served % Number(FAIL_EVERY) === 0 ? 500 : 200;
  answers.set(code, (answers.get(code) ?? 0) + 1);
  return code;
}

/** The last two go by Google's names and labels. */
function readMetrics(at) {
  const { user, system } = process.cpuUsage();
  const usedPercent = (100 * process.memoryUsage.rss()) / totalmem();
  const samples = [
    `sampled_at ${at}`,
    ...[...answers].map(([code, count]) => `http_requests_total{code="${code}"} ${count}`),
    `compute_googleapis_com:instance_cpu_utilization{monitored_resource="gce_instance"} ${(user + system) / 1e6 / process.uptime()}`,
    `agent_googleapis_com:memory_percent_used{monitored_resource="gce_instance",state="used"} ${usedPercent}`,
    `agent_googleapis_com:memory_percent_used{monitored_resource="gce_instance",state="free"} ${100 - usedPercent}`,
  ];
  return samples.map((sample) => `${sample} ${at}\n`).join("");
}

createServer(({ url }, response) => {
  const [, route, at] = url.split("/");
  if (route === "") response.statusCode = serve();
  if (route === "sample") metrics = readMetrics(at);
  response.setHeader("content-type", "text/plain; version=0.0.4").end(route === "metrics" ? metrics : "");
}).listen(Number(PORT), ADDRESS);
process.on("SIGTERM", () => process.exit());
