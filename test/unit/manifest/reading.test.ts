import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { MAX_FILE_BYTES, MAX_YAML_BYTES } from "../../../shared/manifest/limits.ts";
import { readDocuments } from "../../../shared/manifest/read/documents.ts";
import { parseManifest } from "../../../shared/manifest/validation/parse.ts";
import { group, HEADER, manager, validate } from "./support.ts";

const CLEAN = `${HEADER}  manager:\n    instanceTemplate: v1\n`;
const WEB = group(manager());

describe("a file as people save it", () => {
  test.each([
    ["plain", CLEAN],
    ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
    ["CR", CLEAN.replaceAll("\n", "\r")],
    ["a byte-order mark", `\uFEFF${CLEAN}`],
    ["empty documents", `---\n# nothing\n---\n${CLEAN}---\n...\n`],
    ["JSON", JSON.stringify(WEB)],
    ["JSON with tabs and a byte-order mark", `\uFEFF${JSON.stringify(WEB, null, "\t")}`],
    ["JSON with a trailing comma", JSON.stringify(WEB).replace(/}$/, ",}")],
    ["a JSON list", JSON.stringify([WEB])],
    ["the output of get", `${CLEAN}status:\n  conditions: []\n`],
    ["an editor's $schema", JSON.stringify({ $schema: "./manifest.schema.json", ...WEB })],
  ])("%s", (_name, text) => {
    expect(validate(text)).toEqual({ manifests: [WEB], problems: [] });
  });

  test.each(["", "%YAML 1.1\n---\n"])("unquoted OFF, NO and dates stay words after %j", (directive) => {
    const { manifests } = validate(`${directive}${CLEAN}    instanceLifecyclePolicy: {forceUpdateOnRepair: NO}
  autoscaler: {autoscalingPolicy: {maxNumReplicas: 3, mode: OFF}}
  schedules: [{name: nights, start: 0 20 * * *, duration: 8h, size: 0, except: [2027-11-26]}]`);

    expect(manifests[0].spec).toMatchObject({
      manager: { instanceLifecyclePolicy: { forceUpdateOnRepair: "NO" } },
      autoscaler: { autoscalingPolicy: { mode: "OFF" } },
      schedules: [{ except: ["2027-11-26"] }],
    });
  });

  test("numbers and booleans that stand for text are kept as typed", () => {
    const { manifests } = validate(`${CLEAN}    description: 2.50
    targetSize: &size 010
    allInstancesConfig:
      properties:
        metadata: {version: 1.10, agent: 007, big: 12345678901234567890, on: True, hex: 0x1F, 01: 1e3, n: *size}
        labels: {release: 1.0}`);

    expect(manifests[0].spec.manager).toMatchObject({ description: "2.50", targetSize: 10 });
    expect(manifests[0].spec.manager.allInstancesConfig.properties).toEqual({
      metadata: {
        version: "1.10",
        agent: "007",
        big: "12345678901234567890",
        on: "True",
        hex: "0x1F",
        "01": "1e3",
        n: "010",
      },
      labels: { release: "1.0" },
    });
  });

  test("JSON keeps such digits too, and every other number is a number", () => {
    const text = '{"metadata": {"v": 1.10, "s": "a\\"}", "big": 12345678901234567890}, "size": 1.0, "on": [true]}';

    expect(readDocuments(text, "a.json").documents[0].value).toEqual({
      metadata: { v: "1.10", s: 'a"}', big: "12345678901234567890" },
      size: 1,
      on: [true],
    });
  });

  test("a block's own keys beat merged ones, and the first merge beats the second", () => {
    const text = "a: &a {x: 1, y: 1}\nb: &b {x: 2, y: 2, z: 2}\nc: {y: 3, <<: [*a, *b]}\na2: &a 5\nd: *a";

    expect(readDocuments(text, "a.yaml").documents[0].value).toMatchObject({ c: { x: 1, y: 3, z: 2 }, d: 5 });
  });

  test("flags fill in a missing project and location, and never replace one", () => {
    const text = CLEAN.replace("project: shop, ", "");

    expect(validate(text, { project: "shop", location: "europe-west1" }).manifests).toEqual([WEB]);
  });
});

describe("a file that cannot be read names the cause and the place", () => {
  test.each([
    ["a tab", `${HEADER}\tmanager: {}`, /^web.yaml:5:1 .*indented with a tab/],
    [
      "a repeated key",
      `${CLEAN}    instanceTemplate: v2`,
      /^web.yaml:7:5 {2}spec.manager.instanceTemplate appears twice/,
    ],
    ["a repeated JSON key", '{"a": 1,\n "\\u0061": 2}', /^web.yaml:2:2 {2}a appears twice/],
    ["an unquoted cron", `${HEADER}  schedules:\n    - start: */5 * * * *`, /^web.yaml:6:.*put it in quotes/],
    ["an unknown anchor", `${HEADER}  manager: *base`, /^web.yaml:5:12 .*no anchor &base/],
    ["an alias inside its anchor", "a: &a [*a]", /would never end/],
    ["an unknown tag", `${CLEAN}    description: !secret db`, /^web.yaml:7:.*!secret/],
    ["a placeholder", `${CLEAN}    targetSize: {{ size }}`, /placeholder/],
    ["bad indentation", `${CLEAN}      targetSize: 3`, /check the indentation/],
    ["no-break spaces", `${HEADER}\u00a0\u00a0manager:\n    instanceTemplate: v1`, /^web.yaml:5:1 .*no-break space/],
    ["a no-break space after a colon", CLEAN.replace(": ", ":\u00a0"), /^web.yaml:1:1 .*no-break space/],
    ["no space after a colon", CLEAN.replace("kind: ", "kind:"), /^web.yaml:2:1 .*a colon and a space/],
    ["a code fence", ["```yaml", CLEAN, "```"].join("\n"), /Markdown code fence/],
    ["a // comment", `// web\n${JSON.stringify(WEB, null, 2)}`, /start comments with #/],
    ["a merge conflict", `<<<<<<< HEAD\n${CLEAN}`, /merge conflict/],
    ["UTF-16", Buffer.from(`\uFEFF${CLEAN}`, "utf16le").toString("utf8"), /UTF-16.*save it as UTF-8/],
  ])("%s", (_name, text, expected) => {
    expect(validate(text).problems).toContainEqual(expect.stringMatching(expected));
  });

  test("a broken document does not hide the problems of the next", () => {
    const { problems } = validate(`a: [1\n---\n${CLEAN}    targetSize: -1`);

    expect(problems).toEqual([expect.stringContaining("not valid YAML"), expect.stringMatching(/^web.yaml:9:5 /)]);
  });

  test("a problem in a JSON list is placed at its field", () => {
    const text = JSON.stringify([WEB, group(manager({ targetSize: "many" }), undefined, "api")], null, 2);
    const line = text.split("\n").findIndex((row) => row.includes("many")) + 1;

    expect(validate(text).problems).toEqual([
      `web.yaml:${line}:9  spec.manager.targetSize is "many", but it must be a whole number, 0 or more`,
    ]);
  });
});

describe("limits", () => {
  const laughs = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n}, `.repeat(9)}]`).join("\n");

  test.each([
    ["a huge file", () => " ".repeat(MAX_FILE_BYTES + 1), "limit of 64 MiB"],
    ["huge YAML", () => "#".repeat(MAX_YAML_BYTES + 1), "limit of 8 MiB for YAML"],
    ["dense YAML", () => `a: [${"1,".repeat(500_000)}1]`, "more than 400,000 keys, values and punctuation marks"],
    ["YAML of many lines", () => `a: |\n${" x\n".repeat(250_000)}`, "more than 250,000 lines"],
    ["YAML of bad escapes", () => `a: "${"\\q".repeat(400_000)}"`, "more than 400,000 keys"],
    ["many YAML documents", () => "---\n".repeat(20_001), "more than 20,000 documents"],
    ["many JSON documents", () => `[${"{},".repeat(20_000)}{}]`, "more than 20,000 documents"],
    ["JSON of empty objects", () => `[${"{},".repeat(1_750_000)}{}]`, "more than 1,750,000 objects and lists"],
    ["JSON of numbers", () => `[${"1,".repeat(4_000_000)}1]`, "more than 4,000,000 values"],
    ["JSON of many keys", () => `{${Array.from({ length: 260_000 }, (_, n) => `"k${n}":1`)}}`, "different keys"],
    ["deep JSON", () => "[".repeat(1e5) + "]".repeat(1e5), "64 levels"],
    ["deep YAML", () => "- ".repeat(1e5), "64 levels"],
    ["aliases that multiply", () => `a0: &a0 x\n${laughs}`, "aliases that expand"],
    ["aliases of long text", () => `a: &a ${"x".repeat(1e5)}\nb: [${"*a, ".repeat(200)}]`, "aliases that expand"],
    ["too many values", () => JSON.stringify({ spec: Array(500_001).fill(1) }), "more than 500000 values"],
    ["too many entries", () => JSON.stringify(group({ disruption: { order: Array(200_000).fill(1) } })), "too many"],
  ])(
    "%s is refused",
    (_name, text, message) => {
      expect(validate(text()).problems).toEqual([expect.stringContaining(message)]);
    },
    60_000,
  );

  test("4,000 VMs that each use an anchor are within them", () => {
    const vm = (n) =>
      `    db-${n}: {<<: *vm, preservedState: {disks: {data: {source: zones/us-central1-a/disks/d${n}}}}}\n`;
    const vms = Array.from({ length: 3999 }, (_, n) => vm(n)).join("");
    const header = HEADER.replace("us-central1-a", "us-central1");

    const { manifests, problems } = validate(`${header}  instances:\n    first: &vm {minimalAction: refresh}\n${vms}`);

    expect(problems).toEqual([]);
    expect(Object.keys(manifests[0].spec.instances)).toHaveLength(4000);
    expect(manifests[0].spec.instances["db-3998"].minimalAction).toBe("REFRESH");
  }, 60_000);
});

describe("several groups in one run", () => {
  const run = (...manifests) =>
    validate(manifests.map((manifest) => JSON.stringify(manifest)).join("\n---\n")).problems;
  const holding = (name, preservedState) =>
    group({ instances: { [`${name}-0`]: { preservedState } } }, undefined, name);

  test("the same group twice is refused, naming the first", () => {
    expect(run(WEB, WEB)).toEqual([expect.stringMatching(/^web.yaml:3:.*shop\/us-central1-a\/web from web.yaml:1/)]);
  });

  test("two projects may each have a group web", () => {
    expect(run(WEB, { ...WEB, metadata: { ...WEB.metadata, project: "blog" } })).toEqual([]);
  });

  test("a disk cannot go to two groups, however it is spelled", () => {
    const byLink = { disks: { data: { source: "projects/shop/zones/us-central1-a/disks/d" } } };

    expect(run(holding("a", { disks: { data: { source: "d" } } }), holding("b", byLink))).toEqual([
      expect.stringContaining("a-0 in shop/us-central1-a/a already has"),
    ]);
  });

  test("an internal IP may repeat across groups, which may be in different networks, but an external one may not", () => {
    const nic = { nic0: { ipAddress: { literal: "10.0.0.5" } } };

    expect(run(holding("a", { internalIPs: nic }), holding("b", { internalIPs: nic }))).toEqual([]);
    expect(run(holding("a", { externalIPs: nic }), holding("b", { externalIPs: nic }))).toHaveLength(1);
  });
});

describe("large input that is ordinary", () => {
  test("4,000 VMs with two disks and an address each, as YAML", { timeout: 60_000 }, () => {
    const disk = (name) => ({ source: `zones/us-central1-a/disks/${name}`, mode: "READ_WRITE", autoDelete: "NEVER" });
    const config = (name) => ({
      preservedState: {
        metadata: { role: "replica", shard: name },
        disks: { data: disk(`${name}-data`), logs: disk(`${name}-logs`) },
        internalIPs: { nic0: { ipAddress: { address: name }, autoDelete: "NEVER" } },
      },
      minimalAction: "RESTART",
      onRemove: "removeStateLater",
    });
    const instances = Object.fromEntries(Array.from({ length: 4000 }, (_, n) => [`db-${n}`, config(`db-${n}`)]));

    const { documents, problems } = readDocuments(stringify({ instances }), "db.yaml");

    expect(problems).toEqual([]);
    expect(documents[0].value).toEqual({ instances });
  });

  test("60 MiB of Terraform state, with a place for its last value", { timeout: 60_000 }, () => {
    const state = JSON.parse(TERRAFORM_VM);
    const count = Math.floor((60 * 1024 * 1024) / TERRAFORM_VM.length);

    const { documents, problems } = readDocuments(
      `{"resources": [${Array(count).fill(TERRAFORM_VM).join(",\n")}]}`,
      "state",
    );

    expect(problems).toEqual([]);
    expect(documents[0].value.resources.at(-1)).toEqual(state);
    expect(documents[0].locate(["resources", count - 1, "mode"])).toEqual({ line: count, column: 2 });
  });

  const TERRAFORM_VM = JSON.stringify({
    mode: "managed",
    type: "google_compute_instance",
    provider: 'provider["registry.terraform.io/hashicorp/google"]',
    instances: [
      {
        attributes: {
          id: "projects/shop-prod/zones/us-central1-a/instances/bastion",
          attached_disk: [],
          boot_disk: [{ auto_delete: true, device_name: "persistent-disk-0", disk_encryption_key_raw: "" }],
          can_ip_forward: false,
          labels: { env: "prod" },
          machine_type: "e2-small",
          network_interface: [{ access_config: [], name: "nic0", network_ip: "10.0.0.1", queue_count: 0 }],
        },
      },
    ],
  });
});

test("a manifest with thousands of problems lists the first thousand, and counts the rest", () => {
  const { problems } = parseManifest(group({ ...manager(), disruption: { order: Array(5000).fill(1) } }));

  expect(problems).toHaveLength(1001);
  expect(problems.at(-1).message).toContain("4,000 more problems");
});
