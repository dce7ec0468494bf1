import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import Holidays from "date-holidays";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { EMULATED_PROJECT } from "../../sandbox/emulators/google-emulator.ts";
import { NOTICES_FILE } from "../../scripts/build/notices.ts";
import { WEB, web } from "../support/cli.ts";
import { emulatedCloud } from "../support/emulated-cloud.ts";
import { describeWithEmulators } from "../support/emulators.ts";
import { installFromTarball, MAX_INSTALLED_MEGABYTES, megabytesIn } from "../support/installed.ts";
import { startRefusingProxy } from "../support/real-clients.ts";
import { answering, receiver } from "../support/receiver.ts";

const ACCOUNT = "releases@shop-prod.iam.gserviceaccount.com";
const SLEEPS_ON_HOLIDAYS = web({
  spec: { schedules: [{ name: "holidays", allDay: ["holidays/DE-BY"], timeZone: "Europe/Berlin", size: 0 }] },
});
const slow = { timeout: 300_000 };

let folder = "";
let modules = "";
beforeAll(async () => {
  folder = mkdtempSync(join(tmpdir(), "drover-pack-"));
  modules = await installFromTarball(folder);
  writeFileSync(join(folder, "web.json"), JSON.stringify(SLEEPS_ON_HOLIDAYS));
}, slow.timeout);
afterAll(() => rmSync(folder, { recursive: true }));

const inDist = (...path) => join(modules, "drover/dist", ...path);

/** Outside the checkout, with none of its packages and no real credentials in reach. */
function invocation(line, env) {
  const own = { PATH: process.env.PATH, HOME: folder, METADATA_SERVER_DETECTION: "none" };
  return [join(modules, ".bin/drover"), line.split(" "), { cwd: folder, env: { ...own, ...env } }];
}

const drover = async (line, env) => (await promisify(execFile)(...invocation(line, env))).stdout;
const json = async (line, env) => JSON.parse(await drover(`${line} -o json`, env));

/** Starts a server for one test, and gives the address that it prints. */
async function serve(line, env) {
  const server = spawn(...invocation(line, env));
  const closed = once(server, "close");
  onTestFinished(() => server.kill() && closed);
  let stderr = "";
  server.stderr.on("data", (chunk) => {
    stderr += chunk;
  });
  for await (const printed of createInterface({ input: server.stdout })) {
    const [address] = /http:\S+/.exec(printed) ?? [];
    if (address) return address;
  }
  throw new Error(`drover ${line} ended: ${stderr}`);
}

/** Workload Identity Federation, as CI signs in, with Google's token services on loopback. */
async function federatedCredentials() {
  const token = { access_token: "federated", accessToken: "of-account", expireTime: "2999-01-01T00:00:00Z" };
  const { url } = await receiver(answering(200, token));
  writeFileSync(join(folder, "oidc-token"), "from-ci");
  const credentials = {
    type: "external_account",
    audience: "//iam.googleapis.com/locations/global/workloadIdentityPools/ci/providers/ci",
    subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
    credential_source: { file: join(folder, "oidc-token") },
    token_url: `${url}/v1/token`,
    service_account_impersonation_url: `${url}/v1/projects/-/serviceAccounts/${ACCOUNT}:generateAccessToken`,
  };
  const file = join(folder, "credentials.json");
  writeFileSync(file, JSON.stringify(credentials));
  return { url, env: { GOOGLE_APPLICATION_CREDENTIALS: file, DROVER_PROJECT: EMULATED_PROJECT } };
}

test(`the installed command is one package of at most ${MAX_INSTALLED_MEGABYTES} MB`, async () => {
  expect(readdirSync(modules).filter((name) => !name.startsWith("."))).toEqual(["drover"]);
  expect(await megabytesIn(modules)).toBeLessThanOrEqual(MAX_INSTALLED_MEGABYTES);
  expect(readdirSync(inDist("functions"))).toEqual(
    expect.arrayContaining(["index.js", "package.json", "package-lock.json"]),
  );
});

test.each([
  ["cli", "commander/LICENSE"],
  ["cli", "@grpc/grpc-js/LICENSE"],
  ["cli", "data-uri-to-buffer/README.md"],
  ["functions", "@google-cloud/firestore/LICENSE"],
  ["dashboard", "preact/LICENSE"],
  ["node_modules/date-holidays", "date-holidays/LICENSE"],
  ["node_modules/@google-cloud/functions-framework", "express/LICENSE"],
])("dist/%s comes with %s", (bundle, licence) => {
  const text = readFileSync(join("node_modules", licence), "utf8").trim();
  expect(readFileSync(inDist(bundle, NOTICES_FILE), "utf8").includes(text)).toBe(true);
});

test("its demo runs with Node alone", slow, async () => {
  expect(await drover("demo")).toMatch(/RolledBack|rolled back/);
});

test("its holidays are the library's, in every kind of calendar", () => {
  const Bundled = createRequire(inDist("cli/drover.js"))("date-holidays").default;

  expect(Bundled).not.toBe(Holidays);
  expect(new Bundled().getCountries()).toEqual(new Holidays().getCountries());
  for (const country of ["US", "GR", "JP", "CN", "KR", "VN", "IL", "SA", "IR", "BD"])
    expect(new Bundled(country).getHolidays(2027)).toEqual(new Holidays(country).getHolidays(2027));
});

test("its sandbox takes a group with holidays, and its doctor and dashboard work there", async () => {
  const env = { DROVER_ENDPOINT: await serve("sandbox --port 0 --speed 600") };

  await drover("apply -f web.json --wait", env);

  expect(await drover("schedule preview -f web.json --from 2027-01-04")).toContain("holidays");
  expect(await json("doctor", env)).toMatchObject({ healthy: true });
  const page = await fetch(await serve("dashboard --port 0", env));
  expect(await page.text()).toContain("main.js");
});

test("it signs in through HTTPS_PROXY", async () => {
  const [credentials, proxy] = [await federatedCredentials(), await startRefusingProxy()];
  onTestFinished(proxy.close);

  await expect(drover("get", { ...credentials.env, HTTPS_PROXY: proxy.url })).rejects.toThrow("cannot sign in");

  expect(proxy.refused).toContain(new URL(credentials.url).host);
});

describeWithEmulators("on Google's emulators", () => {
  test("its cloud mode publishes to Pub/Sub and reads Firestore", slow, async () => {
    const cloud = await emulatedCloud({ source: inDist("functions") });
    const env = {
      ...(await federatedCredentials()).env,
      FIRESTORE_EMULATOR_HOST: cloud.emulators.firestoreHost,
      PUBSUB_EMULATOR_HOST: cloud.emulators.pubsubHost,
    };

    await drover("apply -f web.json", env);
    await cloud.settle(WEB);
    await drover(`rollout start ${WEB} --template v2`, env);
    await cloud.settle(WEB);

    expect(cloud.world.simulator.vmsOf(WEB)).toHaveLength(4);
    expect(await json(`rollout status ${WEB}`, env)).toMatchObject({ rollout: { template: "v2" } });
    expect(await drover("get", env)).toContain("web");
    expect(await drover(`log ${WEB}`, env)).toContain(ACCOUNT);
  });

  test("its sandbox runs its own functions", slow, async () => {
    const env = { DROVER_ENDPOINT: await serve("sandbox --emulators --port 0 --speed 60") };

    await drover("apply -f web.json --wait", env);

    expect(await json(`get ${WEB}`, env)).toMatchObject({ status: { activity: "settled" } });
  });
});
