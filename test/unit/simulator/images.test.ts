import { expect, test } from "vitest";
import { cloud, template } from "./harness.ts";

const IMAGES = "/global/images";
const bootingFrom = (sourceImage) => ({ disks: [{ boot: true, initializeParams: { sourceImage } }] });

test("a family is its newest image that is not deprecated", () => {
  const { ok, send, change } = cloud({ strict: true });
  expect(send("GET", `${IMAGES}/other-1`).status).toBe(200);
  change("POST", IMAGES, { name: "other-1" });
  expect(send("GET", `${IMAGES}/family/web`).status).toBe(404);
  expect(send("GET", `${IMAGES}/web-1`).status).toBe(404);

  change("POST", IMAGES, { name: "web-9", family: "web" });
  change("POST", IMAGES, { name: "web-10", family: "web" });
  expect(ok("GET", `${IMAGES}/family/web`)).toMatchObject({ name: "web-10", status: "READY" });

  change("POST", `${IMAGES}/web-10/deprecate`, { state: "DEPRECATED" });
  expect(ok("GET", `${IMAGES}/family/web`).name).toBe("web-9");
  change("DELETE", `${IMAGES}/web-9`);
  expect(send("GET", `${IMAGES}/family/web`).status).toBe(404);
  expect(ok("GET", IMAGES).items.map(({ name }) => name)).toEqual(["other-1", "web-10"]);
});

test("an image that is only named exists until it is deleted, and is never listed", () => {
  const { ok, send, change } = cloud();
  expect(ok("GET", `${IMAGES}/web-1`).status).toBe("READY");
  expect(ok("GET", IMAGES).items).toBeUndefined();
  change("DELETE", `${IMAGES}/web-1`);
  expect(send("GET", `${IMAGES}/web-1`).status).toBe(404);
});

test("an image's labels script its VMs, ahead of the template's", () => {
  const { sim, key, change, wait } = cloud();
  sim.addImage("images", "web-1", { family: "web", labels: { "sandbox-health": "failing" } });
  const properties = bootingFrom("projects/images/global/images/family/web");
  sim.addTemplate("shop", "v1", { labels: { "sandbox-health": "passing" }, properties });

  change("POST", "instanceGroupManagers", { name: "web", instanceTemplate: template("v1"), targetSize: 1 });
  wait(120);

  expect(sim.vmsOf(key)).toMatchObject([{ status: "RUNNING", healthy: false, image: "web-1" }]);
});

test("only machine types of Google's form exist", () => {
  const { send } = cloud();
  const exists = (name) => send("GET", `machineTypes/${name}`).status === 200;
  const real = ["e2-small", "n2-standard-8", "n2d-custom-2-16384", "a2-highgpu-1g", "c3-standard-8-lssd"];
  expect(real.filter(exists)).toEqual(real);
  expect(["n2-standard-3", "n2-standrad-4", "q9-standard-4", "large"].filter(exists)).toEqual([]);
});

test("a full template quota refuses another, and a hashed name is never implied", () => {
  const { sim, send } = cloud();
  sim.addTemplate("shop", "v1");
  sim.addFault({ type: "template-quota", limit: 1 });

  const { status, body } = send("POST", "/global/instanceTemplates", { name: "v2", properties: {} });

  expect([status, body.error.errors[0].reason]).toEqual([403, "quotaExceeded"]);
  expect(send("GET", "/global/instanceTemplates/web-0123456789abcdef").status).toBe(404);
});
