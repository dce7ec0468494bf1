import { describe, expect, test } from "vitest";
import { GoogleApis } from "../../../sandbox/apis/google-apis.ts";
import { placeholderCredentials } from "../../../shared/google/clients.ts";
import { googleTransport } from "../../../shared/google/http/google-transport.ts";
import { audienceOf, webhookPoster } from "../../../shared/google/http/post-webhook.ts";
import { httpTransport } from "../../../shared/google/http/transport.ts";
import { proberAdapter } from "../../../shared/google/probes/prober.ts";
import { readSecret } from "../../../shared/google/secrets/secrets.ts";
import { answering, receiver } from "../../support/receiver.ts";

const hang = () => {};

function neverEnding(response) {
  const chunk = Buffer.alloc(65_536, " ");
  response.on("drain", () => response.write(chunk)).write(chunk);
}

describe.each([
  ["plain", httpTransport],
  ["production", (endpoint) => googleTransport(placeholderCredentials(), endpoint)],
])("PromQL over the %s transport", (_name, transportTo) => {
  async function ask(answer, probe = {}, timeoutMs = undefined) {
    const server = await receiver(answer);
    const transport = (request) => transportTo(server.url)({ ...request, timeoutMs });
    const result = await proberAdapter({ transport }).ask({
      kind: "promql",
      project: "shop-prod",
      query: "up",
      ...probe,
    });
    return { result, request: server.requests[0] };
  }
  const success = (resultType, result) => answering(200, { status: "success", data: { resultType, result } });

  test("a range is asked for as a form, and every kind of number comes back", async () => {
    const query = 'sum(a{b=~"x|y"}) + 1 # 100% & more';
    const values = [
      [1.5, "0.25"],
      [2, "NaN"],
      [3, "+Inf"],
      [4, "-Inf"],
    ];

    const { result, request } = await ask(success("matrix", [{ metric: { instance_name: "web-1" }, values }]), {
      query,
      range: { from: 1500, to: 60_000, stepMs: 30_000 },
    });

    expect(request.url).toBe("/v1/projects/shop-prod/location/global/prometheus/api/v1/query_range");
    expect(Object.fromEntries(new URLSearchParams(request.body))).toEqual({
      query,
      start: "1.5",
      end: "60",
      step: "30",
    });
    expect(result.series[0].labels).toEqual({ instance_name: "web-1" });
    expect(result.series[0].samples[0].at).toBe(1500);
    expect(result.series[0].samples.map(({ value }) => value)).toEqual([0.25, NaN, Infinity, -Infinity]);
  });

  test.each([
    ["vector", [{ metric: {}, value: [2, "1"] }]],
    ["scalar", [2, "1"]],
  ])("a %s is one sample", async (type, value) => {
    expect((await ask(success(type, value))).result.series).toEqual([
      { labels: {}, samples: [{ at: 2000, value: 1 }] },
    ]);
  });

  test.each([
    ["a bad query", answering(400, { status: "error", error: "parse error at char 3" }), /parse error at char 3/],
    ["a string", success("string", [1, "a"]), /not a number/],
    ["an endless reply", neverEnding, /larger than|over limit/],
  ])("%s is no data", async (_case, answer, message) => {
    expect((await ask(answer)).result).toEqual({ kind: "noData", message: expect.stringMatching(message) });
  });

  test("a hang is no data", async () => {
    expect((await ask(hang, {}, 100)).result.kind).toBe("noData");
  });
});

describe("a webhook", () => {
  const body = { id: "1", group: "shop-prod/us-central1/web", template: "v2", instances: ["web-1"], phase: "check" };
  const ask = (url, { webhookHosts = ["127.0.0.1"], token = async (audience) => `for ${audience}`, timeoutMs } = {}) =>
    proberAdapter({ postWebhook: webhookPoster(token, timeoutMs), webhookHosts }).ask({ kind: "webhook", url, body });

  test("gets the question, signed for its own origin", async () => {
    const { url, requests } = await receiver(answering(202, {}));

    expect(await ask(`${url}/drain?x=1`)).toEqual({ kind: "http", status: 202 });

    expect(requests).toMatchObject([
      {
        method: "POST",
        url: "/drain?x=1",
        body: JSON.stringify(body),
        headers: { authorization: `Bearer for ${url}` },
      },
    ]);
  });

  test.each([
    ["https://us-central1-shop.cloudfunctions.net/drain", "https://us-central1-shop.cloudfunctions.net/drain"],
    ["https://us-central1-shop.cloudfunctions.net/ops/drain?x=1", "https://us-central1-shop.cloudfunctions.net/ops"],
    ["https://ops-abc-uc.a.run.app/drain", "https://ops-abc-uc.a.run.app"],
    ["https://notcloudfunctions.net/drain", "https://notcloudfunctions.net"],
  ])("at %s is signed for %s", (url, audience) => {
    expect(audienceOf(url)).toBe(audience);
  });

  test("is not called on a host that was not allowed", async () => {
    const { url, requests } = await receiver();

    expect((await ask(url, { webhookHosts: [] })).kind).toBe("noData");
    expect(requests).toEqual([]);
  });

  test("cannot redirect the call", async () => {
    const elsewhere = await receiver();
    const { url } = await receiver((response) => response.writeHead(307, { location: elsewhere.url }).end());

    expect(await ask(url)).toEqual({ kind: "http", status: 307 });
    expect(elsewhere.requests).toEqual([]);
  });

  test("is judged by its status, and its body is never read", async () => {
    expect(await ask((await receiver(neverEnding)).url)).toEqual({ kind: "http", status: 200 });
  });

  test("is no data if it hangs, or if its token does", async () => {
    const { url } = await receiver(hang);

    expect((await ask(url, { timeoutMs: 100 })).kind).toBe("noData");
    expect((await ask(url, { timeoutMs: 100, token: () => new Promise(hang) })).kind).toBe("noData");
  });
});

test("a VM is healthy behind a load balancer only if every port is", async () => {
  const ports = [["a", "HEALTHY"], ["a", "UNHEALTHY"], ["b", "UNHEALTHY"], ["b", "HEALTHY"], ["c", "HEALTHY"], ["d"]];
  const healthStatus = ports.map(([name, healthState]) => ({ instance: `zones/z/instances/${name}`, healthState }));
  const prober = proberAdapter({ transport: async () => ({ status: 200, body: { healthStatus } }) });

  const { states } = await prober.ask({ kind: "backendHealth", backendService: "projects/p/b", instanceGroup: "g" });

  expect(states).toEqual({ a: "UNHEALTHY", b: "UNHEALTHY", c: "HEALTHY", d: "UNKNOWN" });
});

test("a secret is created when needed, and gains a version only when its value changes", async () => {
  const secret = "projects/shop-prod/secrets/web";
  const apis = new GoogleApis();
  let versions = 0;
  const transport = (request) => {
    if (request.path.endsWith(":addVersion")) versions++;
    return apis.transport(request);
  };

  for (const payload of ["één", "één", "two"]) {
    expect(await proberAdapter({ transport }).ask({ kind: "secret", secret, payload })).toEqual({ kind: "written" });
    expect(await readSecret(transport, secret)).toBe(payload);
  }

  expect(versions).toBe(2);
});
