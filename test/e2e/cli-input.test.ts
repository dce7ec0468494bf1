import { mkdirSync, mkdtempSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { parse, stringify } from "yaml";
import { MAX_FILE_BYTES } from "../../shared/manifest/limits.ts";
import { DB, db, drover, WEB, web } from "../support/cli.ts";

function folderWith(files: Record<string, string | Buffer>): string {
  const folder = mkdtempSync(join(tmpdir(), "drover-cli-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

describe("reading input", () => {
  test("a folder gives its own data files in name order, each once", async () => {
    const folder = folderWith({
      "b.YML": stringify(web()),
      "a.json": JSON.stringify(db()),
      "notes.md": "# not a manifest",
      ".#b.yaml": "an editor's lock: [",
      "old/c.yaml": "broken: [",
    });

    const result = await drover(["validate", "-f", folder, "-f", join(folder, "a.json"), "-o", "json"]);

    expect(result.code).toBe(0);
    expect(result.json()).toEqual({ valid: true, groups: [DB, WEB] });
  });

  test("a byte-order mark and CRLF make no difference", async () => {
    const stdin = `\uFEFF${stringify(web()).replaceAll("\n", "\r\n")}`;
    expect(await drover("validate -f -", { stdin })).toMatchObject({ code: 0, stdout: `${WEB} is valid\n` });
  });

  test("--project and --location complete a manifest, before or after the command", async () => {
    const stdin = { ...web(), metadata: { name: "web" } };
    const result = await drover("--project shop-prod -o json validate -f - --location us-central1-a", { stdin });
    expect(result.json().groups).toEqual([WEB]);
  });

  test("the problems of every file are reported at once, with their places", async () => {
    const folder = folderWith({
      "a.yaml": stringify(web({ manager: { targetSise: 3 } })),
      "b.yaml": Buffer.from(`\uFEFF${stringify(db())}`, "utf16le"),
      "c.yaml": Buffer.from("# caf\u00e9", "latin1"),
    });

    const result = await drover(["validate", "-f", folder, "-f", join(folder, "typo.yaml"), "-o", "json"]);

    expect(result.code).toBe(2);
    expect(result.json().error.problems).toHaveLength(4);
    expect(result.stderr).toMatch(/a\.yaml:14:5 .*targetSise.*targetSize/);
    expect(result.stderr).toMatch(/b\.yaml.*not UTF-8/);
    expect(result.stderr).toMatch(/c\.yaml.*not UTF-8/);
    expect(result.stderr).toMatch(/typo\.yaml.*does not exist/);
  });

  test("input with no manifest is an error", async () => {
    const empty = await drover(["validate", "-f", folderWith({ "sub/web.yaml": stringify(web()) })]);
    const blank = await drover("validate -f -", { stdin: "# nothing yet\n---\n" });

    for (const result of [empty, blank]) {
      expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining("no manifests found") });
    }
    expect(empty.stderr).toContain("Of a folder");
    expect(blank.stderr).toMatch(/in standard input\.\n$/);
  });

  test("a file over the limit is refused", async () => {
    const file = join(folderWith({ "huge.json": "" }), "huge.json");
    truncateSync(file, MAX_FILE_BYTES + 1);
    expect(await drover(["validate", "-f", file])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("64 MiB"),
    });
  });

  test("a .tf file, or a folder of them, gets the command that makes the JSON", async () => {
    const folder = folderWith({ "main.tf": 'resource "google_compute_instance_group_manager" "web" {}' });
    for (const path of [folder, join(folder, "main.tf")]) {
      expect(await drover(["plan", "-f", path])).toMatchObject({
        code: 2,
        stderr: expect.stringContaining("show -json"),
      });
    }
  });

  test("another tool's format is read directly", async () => {
    const zone = "https://www.googleapis.com/compute/v1/projects/shop-prod/zones/us-central1-a";
    const stdin = {
      kind: "compute#instanceGroupManager",
      name: "web",
      zone,
      selfLink: `${zone}/instanceGroupManagers/web`,
      instanceTemplate: "projects/shop-prod/global/instanceTemplates/v1",
      targetSize: 2,
    };
    expect((await drover("validate -f - -o json", { stdin })).json().groups).toEqual([WEB]);
  });

  test("a mistyped apiVersion is an error, not a document to skip", async () => {
    const stdin = [web(), { ...db(), apiVersion: "drover/v2" }];
    expect(await drover("validate -f -", { stdin })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("apiVersion"),
    });
  });
});

describe("usage", () => {
  test.each([
    ["", "name a command"],
    ["aply", "Did you mean apply"],
    ["rollout", "name a command"],
    ["apply", "--file"],
    ["apply -f - --timeout 30", "with its unit"],
    ["apply -f - --sequence 1.5", "whole number"],
    ["get web db", "too many arguments"],
    ["get Web_1", "is not a group"],
    ["get -l a=b=c", "key=value"],
    ["get web -l team=shop", "either"],
    ["pause", "--all"],
    ["pause web --all", "--all"],
    ["delete", "name the group"],
    ["instance put db", "name a VM"],
    ["schedule override web --for 1h", "--size"],
    ["schedule override web --size 1 --wake --for 1h", "cannot be used with"],
    ["schedule preview -f - --from 2027-02-30", "ISO 8601"],
    ["sandbox --port 70000", "65535"],
  ])("drover %s exits 2 with one JSON error", async (line, advice) => {
    const result = await drover(`${line} -o json`);
    expect(result.code).toBe(2);
    expect(result.json().error).toMatchObject({ reason: "Invalid", message: expect.stringContaining(advice) });
  });

  test("help and the version exit 0", async () => {
    expect(await drover("rollout undo --help")).toMatchObject({ code: 0, stdout: expect.stringContaining("Example") });
    expect(await drover("--version")).toMatchObject({ code: 0, stdout: expect.stringMatching(/^\d+\.\d+\.\d+\n$/) });
  });

  test("colour needs a terminal, and NO_COLOR turns it off", async () => {
    const stdin = web();
    expect((await drover("validate -f -", { stdin, terminal: true })).stdout).toContain("\u001b[32m");
    expect((await drover("validate -f -", { stdin })).stdout).not.toContain("\u001b");
    expect((await drover("validate -f -", { stdin, terminal: true, env: { NO_COLOR: "1" } })).stdout).not.toContain(
      "\u001b",
    );
  });

  test("an error that repeats what was typed carries no control character", async () => {
    for (const args of [["get", "\u001b[2Jweb"], ["--\u001b[2J"], ["validate", "-f", "\u001b[2J.yaml"]]) {
      const { stderr } = await drover(args);
      expect(stderr).toContain("\\u001b[2J");
      expect(stderr).not.toContain("\u001b");
    }
  });
});

describe("schedule preview", () => {
  const stdin = web({
    spec: {
      schedules: [{ name: "nights", start: "0 20 * * *", duration: "11h", timeZone: "Asia/Kathmandu", size: 0 }],
    },
  });

  test("lists windows in UTC and counts the hours saved", async () => {
    const result = await drover("schedule preview -f - --from 2027-03-01T06:00 --to 2027-03-02T06:00 -o yaml", {
      stdin,
    });

    expect(parse(result.stdout)).toMatchObject({
      windows: [{ group: WEB, schedule: "nights", from: "2027-03-01T14:15:00.000Z", to: "2027-03-02T01:15:00.000Z" }],
      groups: [{ group: WEB, vmHours: { saved: 44 } }],
    });
  });

  test("covers the coming week unless told otherwise", async () => {
    const before = Date.now();
    const [{ from, to }] = (await drover("schedule preview -f - -o json", { stdin })).json().groups;

    expect(Date.parse(from)).toBeGreaterThan(before - 60_000);
    expect(Date.parse(from)).toBeLessThanOrEqual(Date.now());
    expect(Date.parse(to) - Date.parse(from)).toBe(7 * 24 * 3_600_000);
  });

  test("draws a chart", async () => {
    const { stdout } = await drover("schedule preview -f - --from 2027-03-01", { stdin });
    expect(stdout).toContain("nights");
    expect(stdout).toContain("█");
  });

  test("a backwards range is bad input", async () => {
    expect((await drover("schedule preview -f - --from 2027-03-02 --to 2027-03-01", { stdin })).code).toBe(2);
  });
});
