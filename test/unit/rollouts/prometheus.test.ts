import { describe, expect, test } from "vitest";
import { checkProbes, measure } from "../../../shared/decide/checks/measure.ts";
import { httpTransport } from "../../../shared/google/http/transport.ts";
import { proberAdapter } from "../../../shared/google/probes/prober.ts";
import { checkSubject, NOW } from "../../support/check-subject.ts";
import { sandboxWith, webGroup } from "../../support/cloud.ts";
import { answering, receiver } from "../../support/receiver.ts";

const BY_ID = 'errors{instance_id=~"${instanceIds}"}';
const web = (template, check) =>
  webGroup({ template, rollout: { steps: [{ canary: 1 }, { bake: "5m" }], checks: [{ name: "errors", ...check }] } });

describe("a query by id", () => {
  const check = { name: "errors", promql: BY_ID, max: 0.01 };
  const subject = checkSubject({
    canaries: 2,
    ids: new Map([
      ["new-0", "18446744073709551615"],
      ["new-1", "7"],
    ]),
  });
  const judged = (...rows) => {
    const series = rows.map(([labels, value]) => ({ labels, samples: [{ at: NOW, value }] }));
    return measure(check, subject, [{ kind: "series", series }]);
  };
  const first = { instance_id: "18446744073709551615" };

  test.each([{ max: 0.01 }, { worse: "higher" }])(
    "with %j stops a bad release and passes a good one",
    async (bound) => {
      const cloud = await sandboxWith(web("v1", { promql: BY_ID, ...bound }));
      cloud.addTemplate("bad", { errorPercent: 5 });

      for (const [template, phase, runs] of [
        ["bad", "RolledBack", "v1"],
        ["good", "Succeeded", "good"],
      ]) {
        await cloud.apply(web(template, { promql: BY_ID, ...bound }));
        await cloud.advance("1h");
        expect([cloud.rolloutOf("web").phase, cloud.templatesOf("web")]).toEqual([phase, { [runs]: 3 }]);
      }
    },
  );

  test("may have both placeholders, and never an empty pattern", () => {
    const queries = (promql, given = subject) => checkProbes({ ...check, promql }, given).map(({ query }) => query);
    expect(queries("${instances} ${instanceIds}")).toEqual(["new-0|new-1 18446744073709551615|7"]);
    expect(queries("${instanceIds}", checkSubject({ ids: new Map() }))).toEqual(["unknown"]);
  });

  test("is split where the ids are too many", () => {
    const many = checkSubject({ canaries: 1000 });
    many.ids = new Map(many.canaries.map(({ name }, index) => [name, `${10n ** 18n + BigInt(index)}`]));
    const queries = checkProbes(check, many).map(({ query }) => query);
    expect(queries).toHaveLength(5);
    expect(new Set(queries.join().match(/\d{19}/g))).toEqual(new Set(many.ids.values()));
  });

  test("names the VM that fails or is silent", () => {
    expect(judged([first, 0], [{ instance_id: "7" }, 1]).message).toMatch(/^new-1 reports 1/);
    expect(judged([first, 0])).toMatchObject({ verdict: "noData", message: expect.stringContaining("new-1") });
  });

  test("ignores an earlier VM of the same name", () => {
    const earlier = { instance_id: "6", instance_name: "new-1" };
    expect(judged([first, 0], [earlier, 0]).verdict).toBe("noData");
    expect(judged([first, 0], [earlier, 1], [{ instance_id: "7" }, 0]).verdict).toBe("pass");
  });
});

describe("a check's own Prometheus", () => {
  const scalar = answering(200, { status: "success", data: { resultType: "scalar", result: [2, "1"] } });
  function ask(prometheus, { webhookHosts = ["127.0.0.1"], timeoutMs } = {}) {
    const openPrometheus = (base) => (request) => httpTransport(base)({ ...request, timeoutMs });
    const probe = { kind: "promql", project: "shop-prod", prometheus, query: "up", at: 1500 };
    return proberAdapter({ openPrometheus, webhookHosts }).ask(probe);
  }

  test.each([
    ["", "/api/v1/query"],
    ["/", "/api/v1/query"],
    ["/mimir/prometheus", "/mimir/prometheus/api/v1/query"],
  ])("with the path %j is asked at %s, without credentials", async (path, asked) => {
    const { url, requests } = await receiver(scalar);

    expect((await ask(url + path)).kind).toBe("series");

    expect(requests).toMatchObject([{ url: asked, body: "query=up&time=1.5" }]);
    expect(requests[0].headers).not.toHaveProperty("authorization");
  });

  test("is refused, and never called, on a host that was not allowed", async () => {
    const { url, requests } = await receiver(scalar);
    const cloud = await sandboxWith();

    const receipt = await cloud.apply(web("v1", { promql: BY_ID, max: 1, prometheus: url }));

    expect(receipt).toMatchObject({ accepted: false, message: expect.stringMatching(/127\.0\.0\.1.*webhook_hosts/) });
    expect(await ask(url, { webhookHosts: [] })).toEqual({
      kind: "noData",
      message: expect.stringContaining("not allowed"),
    });
    expect(requests).toEqual([]);
  });

  test("cannot redirect the call, nor name another server in its path", async () => {
    const elsewhere = await receiver(scalar);
    const { url } = await receiver((response) => response.writeHead(307, { location: elsewhere.url }).end());

    expect(await ask(url)).toEqual({ kind: "noData", message: expect.stringContaining("redirect") });
    expect((await ask(url + elsewhere.url.replace("http:", ""))).kind).toBe("noData");
    expect(elsewhere.requests).toEqual([]);
  });

  test.each([
    ["too large", (response) => response.end(Buffer.alloc(9 * 1024 * 1024, " ")), undefined, /larger than/],
    ["never finished", (response) => response.write("{"), 100, /timeout|abort/],
    ["a sign-in page", (response) => response.end("<html>"), undefined, /not JSON/],
  ])("is no data when its reply is %s", async (_case, answer, timeoutMs, message) => {
    const { url } = await receiver(answer);
    expect(await ask(url, { timeoutMs })).toEqual({ kind: "noData", message: expect.stringMatching(message) });
  });
});
