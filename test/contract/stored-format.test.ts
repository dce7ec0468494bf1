import { readdirSync } from "node:fs";
import ts from "typescript";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { emulatedFirestore } from "../../sandbox/emulators/emulated-firestore.ts";
import { startGoogleEmulator } from "../../sandbox/emulators/google-emulator.ts";
import { memoryDatabase } from "../../sandbox/memory/database.ts";
import { memoryStore } from "../../sandbox/memory/store.ts";
import { describeReleases } from "../../shared/decide/pipeline/describe.ts";
import { describeGroup, describeHistory } from "../../shared/decide/views/describe.ts";
import { describeRow } from "../../shared/decide/views/row.ts";
import { COLLECTIONS } from "../../shared/google/firestore/layout.ts";
import { firestoreStore } from "../../shared/google/firestore/store.ts";
import { summarizePipeline } from "../../shared/model/pipeline-record.ts";
import { RECORD_FORMAT } from "../../shared/model/record.ts";
import { summarize } from "../../shared/model/summary.ts";
import { upgrade } from "../../shared/model/upgrade.ts";
import { describeWithEmulators } from "../support/emulators.ts";
import { STORED_COLLECTIONS, storedFixture } from "../support/stored-fixture.ts";

const FORMATS = Array.from({ length: RECORD_FORMAT }, (_, index) => index + 1);
const asJson = (value) => JSON.parse(JSON.stringify(value));

test("every format has its fixture, and today's has documents in every collection", () => {
  const folders = readdirSync("test/fixtures").filter((name) => name.startsWith("format-"));
  expect(folders.sort(), "run scripts/format-fixture.ts").toEqual(FORMATS.map((format) => `format-${format}`).sort());

  expect(STORED_COLLECTIONS).toEqual(expect.arrayContaining(Object.values(COLLECTIONS)));
  for (const collection of Object.values(COLLECTIONS))
    expect(storedFixture(RECORD_FORMAT).documentsIn(collection), collection).not.toEqual({});
});

/** What the compiler says of a file in shared/model that holds this source. */
function typeErrorsIn(source) {
  const path = "shared/model/as-loaded.ts";
  const { config } = ts.readConfigFile("tsconfig.json", ts.sys.readFile);
  const { options } = ts.convertCompilerOptionsFromJson({ ...config.compilerOptions, lib: ["ES2023"], types: [] }, ".");
  const host = ts.createCompilerHost(options);
  host.readFile = (name) => (name.endsWith(path) ? source : ts.sys.readFile(name));
  const program = ts.createProgram([path], options, host);
  const errors = program.getSemanticDiagnostics(program.getSourceFile(path));
  return errors.map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, "\n"));
}

// A record is plain JSON, so one would load without complaint after a field was renamed, and silently lose its value.
test("once loaded, all that any format stored has today's types, with no field missing or left over", async () => {
  const lines = [];
  const claim = (file, type, value) =>
    lines.push(`(${JSON.stringify(value)}) satisfies import("./${file}.ts").${type};`);
  for (const fixture of FORMATS.map(storedFixture)) {
    const database = memoryDatabase();
    await fixture.fillMemory(database);
    const store = memoryStore(database);
    for (const summary of await store.summaries()) {
      const { record } = await store.load(summary.group);
      // Those two are Compute's own, with fields that Drover has no type for.
      const status = { ...record.status, manager: undefined, autoscaler: undefined };
      claim("record", "GroupRecord", { ...record, status });
      claim("summary", "Summary", summary);
    }
    for (const { pipeline } of await store.pipelines.summaries())
      claim("pipeline-record", "PipelineRecord", (await store.pipelines.load(pipeline)).record);
    for (const receipt of fixture.storedReceipts()) claim("receipt", "Receipt", receipt);
    for (const entry of fixture.storedJournal()) claim("journal", "JournalEntry", entry);
  }

  expect(typeErrorsIn(lines.join("\n"))).toEqual([]);
});

describeWithEmulators("a database written", () => {
  const stores = {};
  let close = async () => {};

  beforeAll(async () => {
    const emulator = await startGoogleEmulator("firestore");
    const databases = FORMATS.map((format) => emulatedFirestore(emulator.host, `format-${format}`));
    close = () => Promise.all(databases.map((firestore) => firestore.terminate())).finally(emulator.stop);
    for (const format of FORMATS) {
      await storedFixture(format).fillFirestore(databases[format - 1]);
      stores[format] = firestoreStore(databases[format - 1]);
    }
  });
  afterAll(() => close());

  describe.each(FORMATS)("in format %i", (format) => {
    const { documentsIn, storedGroups, storedPipelines, storedReceipts, storedJournal } = storedFixture(format);
    const dueOf = (stored) => stored.filter(({ summary }) => summary.dueAt !== undefined);

    test("gives every group's record, with a summary that matches it, to a list and to the tick", async () => {
      const store = stores[format];

      for (const { record, summary } of storedGroups()) {
        const loaded = (await store.load(record.group)).record;
        expect(loaded).toEqual(upgrade(record));
        expect(summarize(loaded)).toMatchObject(summary);
      }
      expect(await store.summaries("shop-prod")).toEqual(storedGroups().map(({ summary }) => summary));
      expect(await store.due(Number.MAX_SAFE_INTEGER)).toHaveLength(dueOf(storedGroups()).length);
    });

    test("lists every group, and gives only rows that today's code would make of the record", async () => {
      const { groups } = await stores[format].listGroups();

      const shapeOf = ({ attention, note: _note, size, rollout, ...row }) => ({
        ...row,
        words: [attention?.level, attention?.reason, size?.owner, rollout?.phase, rollout?.step, rollout?.steps],
      });
      expect(groups.map(({ group, deleted, row }) => [group, deleted, row && shapeOf(row)])).toEqual(
        storedGroups().map(({ record, summary }) => [
          record.group,
          summary.deleted,
          format === RECORD_FORMAT ? shapeOf(asJson(describeRow(record))) : undefined,
        ]),
      );
    });

    test("finds every receipt, and the heartbeat", async () => {
      for (const receipt of storedReceipts())
        expect(await stores[format].getReceipt(receipt.topic, receipt.id)).toEqual(receipt);
      expect(await stores[format].getHeartbeat()).toEqual(documentsIn("system").heartbeat);
    });

    // Format 1 had neither pipelines nor a journal.
    if (format === 1) return;

    test("gives every pipeline's record, with a summary that matches it, to a list and to the tick", async () => {
      const { pipelines } = stores[format];

      for (const { record, summary } of storedPipelines()) {
        const loaded = (await pipelines.load(record.pipeline)).record;
        expect({ ...loaded, format }).toMatchObject(record);
        expect(summarizePipeline(loaded)).toMatchObject(summary);
      }
      expect(await pipelines.summaries()).toEqual(storedPipelines().map(({ summary }) => summary));
      expect(await pipelines.due(Number.MAX_SAFE_INTEGER)).toHaveLength(dueOf(storedPipelines()).length);
    });

    test("answers each kind of query of the journal, in order", async () => {
      const all = storedJournal();
      const { by, pipeline, at } = all.find((entry) => entry.by && entry.pipeline);
      const { group } = all.find((entry) => entry.kind === "saving");

      for (const [query, matches] of [
        [{}, () => true],
        [{ by }, (entry) => entry.by === by],
        [{ subject: pipeline, by }, (entry) => entry.pipeline === pipeline && entry.by === by],
        [{ subject: group }, (entry) => entry.group === group],
        [{ subject: group, kind: "saving" }, (entry) => entry.group === group && entry.kind === "saving"],
        [{ since: at, until: at + 1 }, (entry) => entry.at === at],
      ]) {
        const expected = all.filter(matches).sort((a, b) => a.at - b.at);
        expect(await stores[format].readJournal({ ...query, limit: all.length })).toEqual(expected);
      }
    });
  });

  const recordOf = async (format, group) => (await stores[format].load(`shop-prod/${group}`)).record;

  test.each(FORMATS)("in format %i has a rollout at its gate, with its history, and a tombstone", async (format) => {
    const web = await recordOf(format, "us-central1/web");

    expect(describeGroup(web).status).toMatchObject({
      rollout: { phase: "AwaitingApproval" },
      templatesInUse: { v1: 3, v2: 1 },
    });
    expect(describeHistory(web).map(({ template }) => template)).toEqual(["v1", "v2"]);
    expect(summarize(await recordOf(format, "us-central1-a/old")).deleted).toBe(true);
  });

  test("in format 1 has every config and VM of a stateful group in its parts", async () => {
    const { spec, status } = describeGroup(await recordOf(1, "us-central1-a/db"));

    expect(Object.keys(storedFixture(1).documentsIn("parts"))).toHaveLength(2);
    expect(Object.keys(spec.instances)).toHaveLength(250);
    expect(spec.instances["db-249"].preservedState.disks.data.source).toBe("db-249-data");
    expect(status.instances.filter(({ ready }) => ready)).toHaveLength(250);
  });

  test("in format 2 shows a config from its parts, released values, a sleep, an override and releases", async () => {
    const view = async (name) => describeGroup(await recordOf(2, `us-central1-a/${name}`));
    const releases = async (name) => describeReleases((await stores[2].pipelines.load(`shop-prod/${name}`)).record);

    expect((await view("large")).spec.instances["large-0"].preservedState.metadata.seed).toHaveLength(33_000);
    expect((await view("worker")).status.template).toMatchObject({
      from: "base",
      manifest: { image: expect.stringMatching(/job-1$/), labels: { tier: "jobs" } },
      released: { image: expect.stringMatching(/job-2$/), metadata: { tag: "blue" } },
    });
    expect((await view("sleeper")).status.size.sleep).toEqual({ until: "2027-01-04T15:00:00Z" });
    expect((await view("scaled")).status.size.owner).toBe("override");
    expect((await view("broken")).status.attention).toMatchObject({ level: "warning", reason: "RolledBack" });
    expect((await releases("shop")).map(({ phase }) => phase)).toEqual(["Succeeded", "AwaitingApproval", "Pending"]);
    expect(await releases("api")).toMatchObject([{ phase: "Progressing", reason: "Soaking" }]);
  });
});
