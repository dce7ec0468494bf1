import { once } from "node:events";
import { createServer } from "node:net";
import { describe, expect, test } from "vitest";
import { Secrets } from "../../../sandbox/apis/secrets.ts";
import { vmCaller } from "../../../shared/google/http/call-vm.ts";
import { proberAdapter } from "../../../shared/google/probes/prober.ts";
import { receiver } from "../../support/receiver.ts";

const MAIN = "projects/shop-prod/global/networks/main";
const SECRET = "projects/ops/secrets/login";
const ABOUT = { id: "q1", group: "shop-prod/us-central1-a/db", template: "v1", instances: ["db-0"], phase: "before" };
const on = (network, networkIP) => ({ network: `https://www.googleapis.com/compute/v1/${network}`, networkIP });

function asker({ callVm, vmAccess, header = "Basic aHVzaA==\n" }) {
  const secrets = new Secrets();
  secrets.put(SECRET, header);
  const reads = [];
  const transport = async (request) => {
    reads.push(request.path);
    return { status: 200, body: secrets.answer(request) };
  };
  const prober = proberAdapter({ transport, callVm, vmAccess });
  const ask = (call, interfaces) => prober.ask({ kind: "http", vm: "db-0", call, body: ABOUT, interfaces });
  return { ask, reads };
}

describe("against a server on loopback", () => {
  async function serving(answer, { timeoutMs, header } = {}) {
    const { url, requests } = await receiver(answer);
    const port = Number(new URL(url).port);
    const vmAccess = { ports: [port], secrets: [SECRET], range: "loopback" };
    const { ask, reads } = asker({ callVm: vmCaller(timeoutMs), vmAccess, header });
    return { port, requests, reads, ask: (call) => ask({ port, path: "/", ...call }, [on(MAIN, "127.0.0.1")]) };
  }

  test("a call is a GET with no token, and says what it is about", async () => {
    const { ask, requests, port } = await serving((response) => response.writeHead(503).end("lagging"));

    expect(await ask({ path: "/replica?lag=16MB" })).toEqual({ kind: "vmReply", status: 503 });
    expect(requests).toMatchObject([{ method: "GET", url: "/replica?lag=16MB", body: "" }]);
    expect(requests[0].headers).toMatchObject({
      host: `127.0.0.1:${port}`,
      "drover-id": "q1",
      "drover-phase": "before",
    });
    expect(requests[0].headers).not.toHaveProperty("authorization");
  });

  test("a body is posted with its length, and calls made together share one read of their secret", async () => {
    const { ask, requests, reads } = await serving();
    const call = { body: '{"leader": "dö-0"}', authSecret: "login" };

    await Promise.all([ask(call), ask({ ...call, method: "DELETE", authSecret: SECRET })]);

    const headers = { authorization: "Basic aHVzaA==", "content-type": "application/json", "content-length": "19" };
    expect(requests).toMatchObject([
      { body: call.body, headers },
      { body: call.body, headers },
    ]);
    expect(requests.map(({ method }) => method).sort()).toEqual(["DELETE", "POST"]);
    expect(reads).toHaveLength(1);
  });

  test("text is found at the end of a long reply, across chunks, and none of the reply comes back", async () => {
    const { ask } = await serving((response) => {
      response.write(`${"# filler\n".repeat(50_000)}etcd_server_is_`);
      setTimeout(() => response.end("leader 1\n"), 20);
    });

    expect(await ask({ contains: "etcd_server_is_leader 1" })).toEqual({ kind: "vmReply", status: 200 });
    expect(await ask({ contains: "etcd_server_is_leader 0" })).toEqual({
      kind: "vmReply",
      status: 200,
      lacksText: true,
    });
  });

  test("a redirect is not followed", async () => {
    const elsewhere = await receiver();
    const { ask } = await serving((response) => response.writeHead(307, { location: elsewhere.url }).end());

    expect(await ask({ authSecret: "login" })).toEqual({ kind: "vmReply", status: 307 });
    expect(elsewhere.requests).toEqual([]);
  });

  test.each([
    ["is too large", (response) => response.end("x".repeat(5 * 2 ** 20)), "larger than 4 MiB", undefined],
    ["never begins", () => {}, "no whole reply within", 100],
    ["never ends", (response) => response.write("x"), "no whole reply within", 100],
    [
      "has no length and never ends",
      ({ socket }) => socket.write("HTTP/1.0 200 OK\r\n\r\nx"),
      "no whole reply within",
      100,
    ],
    ["is cut off", (response) => response.write("x", () => response.destroy()), "calling port", undefined],
    ["is not HTTP", ({ socket }, { headers }) => socket.end(headers.authorization), "calling port", undefined],
  ])("a reply that %s is no data, and not a no", async (_what, answer, message, timeoutMs) => {
    const { ask } = await serving(answer, { timeoutMs });

    const answered = await ask({ contains: "ok", authSecret: "login" });

    expect(answered).toEqual({ kind: "noData", message: expect.stringContaining(message) });
    expect(answered.message).not.toContain("aHVzaA");
  });

  test("a refused connection is told apart from silence", async () => {
    const server = createServer().listen(0, "127.0.0.1");
    await once(server, "listening");
    const { port } = server.address();
    await once(server.close(), "close");
    const { ask } = asker({ callVm: vmCaller(), vmAccess: { ports: [port], secrets: [], range: "loopback" } });

    expect(await ask({ port, path: "/" }, [on(MAIN, "127.0.0.1")])).toMatchObject({ nothingListens: true });
  });

  test("a secret that cannot be a header is neither sent nor shown", async () => {
    const { ask, requests } = await serving(undefined, { header: "Basic aHVz\naA==" });

    const message = `${SECRET} cannot be a header: it must be one line of ASCII`;
    expect(await ask({ authSecret: "login" })).toEqual({ kind: "noData", message });
    expect(requests).toEqual([]);
  });
});

describe("a deployment's limits, with no socket behind them", () => {
  const ACCESS = { network: MAIN, ports: [8008], secrets: [SECRET], range: "private" };
  const OTHER = "projects/shop-dev/global/networks/main";

  async function asked(vmAccess, call, interfaces) {
    const called = [];
    const callVm = async ({ address }) => called.push(address) && { status: 200 };
    const { ask, reads } = asker({ callVm, vmAccess });
    const { message } = await ask({ port: 8008, path: "/", authSecret: "login", ...call }, interfaces);
    return { called, reads, message };
  }

  test.each(["10.0.0.5", "172.16.0.5", "172.31.9.9", "192.168.1.5", "100.64.0.5", "100.127.0.5"])(
    "%s is called, on whichever interface has the deployment's network",
    async (address) => {
      const { called } = await asked(ACCESS, {}, [on(OTHER, "10.9.9.9"), on(MAIN, address)]);
      expect(called).toEqual([address]);
    },
  );

  test.each([
    ["set vpc_egress", undefined, {}, [on(MAIN, "10.0.0.5")]],
    ["add it to vm_ports", ACCESS, { port: 22 }, [on(MAIN, "10.0.0.5")]],
    ["not one of hook_secrets (login)", ACCESS, { authSecret: "projects/mine/secrets/login" }, [on(MAIN, "10.0.0.5")]],
    [`db-0 is on ${OTHER}`, ACCESS, {}, [on(OTHER, "10.0.0.5")]],
    ["192.0.2.5 is not a private one", ACCESS, {}, [on(MAIN, "192.0.2.5")]],
    ["127.0.0.1 is not a private one", ACCESS, {}, [on(MAIN, "127.0.0.1")]],
    ["10.0.0.5 is not a loopback one", { ...ACCESS, range: "loopback" }, {}, [on(MAIN, "10.0.0.5")]],
    ["has no IPv4 address", ACCESS, {}, [on(MAIN, undefined)]],
    ["has no instance", ACCESS, {}, undefined],
  ])("nothing is read or called: %s", async (message, access, call, interfaces) => {
    expect(await asked(access, call, interfaces)).toEqual({
      called: [],
      reads: [],
      message: expect.stringContaining(message),
    });
  });
});
