import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { converted, link, problemOf, ZONE } from "./support.ts";

const ledger = readFileSync(new URL("../../fixtures/convert/Pulumi.yaml", import.meta.url), "utf8");
const properties = { name: "web", zone: ZONE, versions: [{ instanceTemplate: "v1" }] };
const program = (overrides = {}, options = {}, rest = {}) => ({
  name: "shop",
  runtime: "yaml",
  resources: {
    web: { type: "gcp:compute:InstanceGroupManager", properties: { ...properties, ...overrides }, options },
  },
  ...rest,
});

describe("a Pulumi YAML program", () => {
  test("references, config and the size are worked out", () => {
    const { manifests, spec } = converted(ledger, {});

    expect(manifests[0].metadata).toEqual({ name: "ledger", project: "shop-prod", location: "europe-west1-b" });
    expect(spec.manager).toMatchObject({ targetSize: 3, versions: [{ name: "live", instanceTemplate: "ledger-v1" }] });
    expect(spec.instances["ledger-primary"].preservedState).toEqual({
      metadata: { role: "primary", template: link("global/instanceTemplates/ledger-v1") },
      disks: { archive: { source: "ledger-archive", mode: "READ_ONLY" } },
    });
  });

  test("a stack's config overrides the program's defaults", () => {
    const { manifests } = converted(`${ledger}\n---\nconfig: {"ledger:zone": us-east1-c}`);
    expect(manifests[0].metadata.location).toBe("us-east1-c");
  });

  test("a reference to a resource that is not there names it, and those that are", () => {
    const problem = problemOf(ledger.replace("${group.name}", "${igm.name}"));
    expect(problem).toMatch(
      /primary: instanceGroupManager refers to \$\{igm\.name\}.* no "igm".*ledger-template, group/,
    );
  });

  test("a name that Pulumi makes up cannot be guessed", () => {
    expect(problemOf(program({ name: undefined }))).toMatch(/name is not set.*stack export/);
    expect(problemOf(ledger.replace("name: ledger-archive", "size: 10"))).toMatch(
      /archive, which Pulumi names at random/,
    );
  });

  test("text is interpolated and joined, and $$ is a dollar", () => {
    const variables = { tier: { "fn::join": ["-", ["${pulumi.project}", "front"]] } };
    const { spec } = converted(program({ description: "${tier} costs $${little}" }, {}, { variables }));
    expect(spec.manager.description).toBe("shop-front costs ${little}");
  });

  test("variables that loop or multiply end in an error", () => {
    const looping = { a: "${b}", b: "${a}" };
    expect(problemOf(program({ description: "${a}" }, {}, { variables: looping }))).toMatch(/depends on itself/);

    const doubling = Object.fromEntries(Array.from({ length: 40 }, (_, n) => [`v${n + 1}`, `\${v${n}}\${v${n}}`]));
    const variables = { v0: "x", ...doubling };
    expect(problemOf(program({ description: "${v40}" }, {}, { variables }))).toMatch(/characters long|steps/);
  });

  test("protection that only Pulumi can work out counts as on", () => {
    const { spec } = converted(program({}, { protect: "${pulumi.stack}" }));
    expect(spec.management.policies).not.toContain("Delete");
  });

  test("resource options become management", () => {
    const options = { protect: true, ignoreChanges: ["targetSize"], customTimeouts: { create: "45m" } };
    expect(converted(program({ targetSize: 2 }, options)).spec.management).toEqual({
      policies: ["Observe", "Create", "Update"],
      initOnly: ["manager.targetSize"],
      timeouts: { create: "45m" },
    });
  });
});

describe("a Pulumi stack export", () => {
  const stack = (inputs) => ({
    version: 3,
    deployment: {
      resources: [
        { urn: "urn:pulumi:prod::shop::pulumi:pulumi:Stack::shop-prod", type: "pulumi:pulumi:Stack" },
        {
          urn: "urn:pulumi:prod::shop::gcp:compute/regionInstanceGroupManager:RegionInstanceGroupManager::web",
          type: "gcp:compute/regionInstanceGroupManager:RegionInstanceGroupManager",
          inputs: {
            __defaults: ["name"],
            name: "web-4f2a9c1",
            versions: [{ __defaults: [], instanceTemplate: "v1" }],
            ...inputs,
          },
          outputs: { project: "stacked", region: "us-east1", targetSize: 11 },
          customTimeouts: { create: 0, delete: 600 },
          retainOnDelete: true,
        },
      ],
    },
  });
  const secret = (content) => ({ "4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", ...content });

  test("inputs give the spec, and outputs the place", () => {
    const { manifests, notes } = converted(stack({ namedPorts: [{ name: "http", port: 80 }] }));

    expect(manifests[0].metadata).toEqual({ name: "web-4f2a9c1", project: "stacked", location: "us-east1" });
    expect(manifests[0].spec).toEqual({
      manager: { instanceTemplate: "v1", namedPorts: [{ name: "http", port: 80 }] },
      management: { policies: ["Observe", "Create", "Update"], timeouts: { delete: "10m" } },
    });
    expect(notes).toBe("");
  });

  test("a secret is read only when the export shows it", () => {
    expect(problemOf(stack({ description: secret({ ciphertext: "v1:abc" }) }))).toMatch(/--show-secrets/);
    expect(converted(stack({ description: secret({ plaintext: '"open"' }) })).spec.manager.description).toBe("open");
  });
});
