import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import ts from "typescript";
import { afterAll, expect, test } from "vitest";

// Each row plants one mistake in the real source, in memory, and names the files where the compiler must object.

const stage = (name) => `decide/stages/${name}.ts`;
/** Puts a statement first in the stage's own function, where `facts` is in scope. */
const writeIn = (name, statement) => [
  stage(name),
  new RegExp(`export function ${name}\\(.*\\{\\n`),
  `$&${statement};\n`,
];
const READ_ONLY = /read-only|only permits reading|does not exist on type 'readonly|is 'readonly'/;

const WRITES = [
  ["sets a field in want", writeIn("want", "facts.record.live.size.borrowed = 1")],
  ["deletes a field in propose", writeIn("propose", "delete facts.record.intent.mayShrink")],
  ["adds to a list in gate", writeIn("gate", 'facts.record.live.asleep.push("vm")')],
  ["adds to a map in report", writeIn("report", 'facts.record.status.templatesInUse["v1"] = 1')],
  [
    "hands it to a function that edits it",
    writeIn("want", '(({} as typeof import("../group/facts.ts")).lookAgainAt)(facts, 1)'),
  ],
].map(([what, plant]) => [`a stage ${what}`, plant, [plant[0]], READ_ONLY]);

const UNHANDLED = [
  [
    "a step type",
    ["manifest/steps.ts", "const STEP_VALUES = {", "$& planted: share,"],
    ["decide/rollout/steps/table.ts"],
    /'planted' is missing/,
  ],
  [
    "something for a step to wait for",
    ["decide/rollout/steps/behaviour.ts", "waitsFor:", '$& { kind: "planted" } |'],
    ["decide/rollout/forward.ts", "decide/views/describe.ts"],
    /Not all code paths return|lacks ending return/,
  ],
  [
    "a check type",
    [
      "manifest/types.ts",
      /(const CHECK_TYPES = \[)([\s\S]*interface CheckSpec [^{]*\{)/,
      '$1"planted", $2 planted?: string;',
    ],
    ["decide/checks/measure.ts"],
    /'planted' is missing/,
  ],
  [
    "a command",
    ["model/commands.ts", "export type GroupCommand =", '$& | (Addressed & { type: "planted" })'],
    ["model/commands.ts", "model/command-schemas.ts", "decide/commands/change-intent.ts"],
    /planted|lacks ending return/,
  ],
  [
    "a rollout state",
    ["model/rollout.ts", "export type ActiveRollout =", '$& (Omit<PendingRollout, "state"> & { state: "planted" }) |'],
    ["model/rollout-state.ts", "decide/rollout/advance.ts"],
    /planted|lacks ending return/,
  ],
  [
    "a kind of hold",
    ["model/rollout.ts", "export type HoldKind =", '$& "planted" |'],
    ["model/rollout-state.ts", "decide/rollout/advance.ts"],
    /planted|Not all code paths return/,
  ],
  [
    "an instance state",
    ["model/intent.ts", "export type InstanceLife =", '$& | { state: "planted" }'],
    ["decide/instances/life.ts", "model/intent.ts"],
    /planted|Not all code paths return/,
  ],
  [
    "a grant kind",
    ["model/intent.ts", "export type ShrinkGrant =", '$& | { kind: "planted" }'],
    ["decide/size/shrink.ts", "decide/commands/instances.ts"],
    /lacks ending return/,
  ],
].map(([what, ...rest]) => [`${what} is added and not handled`, ...rest]);

const ROWS = [...WRITES, ...UNHANDLED];
const pathOf = (file) => resolve("shared", file);
const watched = [...new Set(ROWS.flatMap(([, [file], objectors]) => [file, ...objectors]))];

let planted: { path: string; text: string } | undefined;
const { options } = ts.parseJsonConfigFileContent(JSON.parse(readFileSync("tsconfig.json", "utf8")), ts.sys, ".");
const textOf = (path) => (path === planted?.path ? planted.text : ts.sys.readFile(path));
const service = ts.createLanguageService({
  ...ts.sys,
  useCaseSensitiveFileNames: () => true,
  getCompilationSettings: () => options,
  getDefaultLibFileName: ts.getDefaultLibFilePath,
  getScriptFileNames: () => watched.map(pathOf),
  getScriptVersion: (path) => (path === planted?.path ? planted.text : "as it is"),
  getScriptSnapshot: (path) => ts.ScriptSnapshot.fromString(textOf(path)),
});
afterAll(() => service.dispose());

function errorsIn(file) {
  const found = [...service.getSyntacticDiagnostics(pathOf(file)), ...service.getSemanticDiagnostics(pathOf(file))];
  return found.map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, "\n"));
}

test("the source compiles as it is", () => {
  planted = undefined;
  expect(watched.flatMap(errorsIn)).toEqual([]);
});

test.each(ROWS)("the compiler objects when %s", (_mistake, [file, anchor, replacement], objectors, complaint) => {
  const source = readFileSync(pathOf(file), "utf8");
  planted = { path: pathOf(file), text: source.replace(anchor, replacement) };
  expect(planted.text !== source, `${file} no longer has ${anchor}`).toBe(true);
  for (const objector of objectors) expect(errorsIn(objector).join("\n"), objector).toMatch(complaint);
});
