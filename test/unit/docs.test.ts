import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { PassThrough } from "node:stream";
import { type Command, CommanderError } from "commander";
import { describe, expect, test } from "vitest";
import { buildProgram } from "../../cli/main.ts";
import { readDocuments } from "../../shared/manifest/read/documents.ts";
import { separatePipelines } from "../../shared/manifest/validation/pipelines.ts";
import { formatLocated, validateDocuments } from "../../shared/manifest/validation/validate.ts";
import { parseCommand } from "../../shared/model/parse-command.ts";

const ROOT = resolve(import.meta.dirname, "../..");
const PAGES = ["README.md", ...readdirSync(join(ROOT, "docs")).map((name) => `docs/${name}`)].filter(
  (page) => page.endsWith(".md") && existsSync(join(ROOT, page)),
);
const FENCE = /^( *)```(\w*)\n([\s\S]*?)^ *```/gm;

const read = (page: string) => readFileSync(resolve(ROOT, page), "utf8");
const silent = () => ({ stdout: new PassThrough().resume(), stderr: new PassThrough().resume() });

function blocks(markdown: string, language: string): string[] {
  return [...markdown.matchAll(FENCE)]
    .filter(([, , tag]) => tag === language)
    .map(([, margin, , body]) => body.replace(new RegExp(`^${margin}`, "gm"), ""));
}

/** A fragment is merged into the least that makes a manifest. It need only suit a zone or a region. */
function manifestProblems(yaml: string): string[] {
  const isFragment = /^(#.*\n)*spec:/.test(yaml);
  if (/^kind: Pipeline\b/m.test(yaml)) {
    return separatePipelines(readDocuments(yaml, "sample").documents, undefined).problems.map(formatLocated);
  }
  if (!isFragment && !/^kind: Group\b/m.test(yaml)) return [];
  const { documents, problems } = readDocuments(yaml, "sample");
  const inLocation = (location: string) =>
    validateDocuments(
      documents.map((document) =>
        isFragment ? { ...document, value: completed(document.value, location) } : document,
      ),
    ).problems;
  const zonal = inLocation("us-central1-a");
  return [...problems, ...(inLocation("us-central1").length === 0 ? [] : zonal)].map(formatLocated);
}

function completed(fragment: unknown, location: string) {
  const { spec } = fragment as { spec: { template?: unknown; manager?: { versions?: unknown } } };
  const manager = { ...(!spec.manager?.versions && !spec.template && { instanceTemplate: "v1" }), ...spec.manager };
  const metadata = { name: "sample", project: "shop-prod", location };
  return { apiVersion: "drover/v1", kind: "Group", metadata, spec: { ...spec, manager } };
}

/** A block is one JSON value, or one on each line. */
function messagesIn(json: string): string[] {
  const texts = /^\{.*\}\n\{/.test(json) ? json.trim().split("\n") : [json];
  // Results and events also have a `type` somewhere, but never one like these at the top.
  return texts.filter((text) =>
    /^\{\s*"type": *"(tick|(group|instance|rollout|schedule|pipeline|release)\.\w+)"/.test(text),
  );
}

function messageProblems(text: string) {
  const parsed = parseCommand(text);
  return "problems" in parsed ? parsed.problems : [];
}

/** The words of every `drover` command in a script, wherever it stands in a pipeline. */
function commandLines(script: string): string[][] {
  const tokens = script.replaceAll("\\\n", " ").match(/#.*|\d?[<>|&;\n()]|(?:"[^"]*"|'[^']*'|[^\s<>|&;()"'])+/g) ?? [];
  const commands: string[][] = [[]];
  for (const token of tokens) {
    if (/^(#|\d?[<>|&;\n()])/.test(token)) commands.push([]);
    else if (token !== '"$@"') commands.at(-1)?.push(token.replace(/["']/g, "").replace(/\$\{?\w+\}?/g, "1"));
  }
  return commands.flatMap((words) => {
    const start = words.findIndex((word) => !/^(\w+=.*|npx|if|until|\$|!)$/.test(word));
    return words[start] === "drover" ? [words.slice(start + 1)] : [];
  });
}

async function usageProblem(args: string[]): Promise<string | undefined> {
  try {
    await buildProgram(silent(), async () => {}).parseAsync(args, { from: "user" });
    return undefined;
  } catch (error) {
    return error instanceof CommanderError && error.exitCode === 0 ? undefined : `drover ${args.join(" ")}: ${error}`;
  }
}

function brokenLinks(page: string, markdown: string): string[] {
  const prose = markdown.replace(FENCE, "").replace(/`[^`\n]*`/g, "");
  const links = [...prose.matchAll(/\]\(([^)\s]+)\)|\bsrc(?:set)?="([^"]+)"/g)].map((match) => match[1] ?? match[2]);
  return links.filter((link) => {
    if (/^[a-z]+:/.test(link)) return false;
    const [path, anchor] = link.split("#");
    const target = path ? resolve(ROOT, dirname(page), path) : resolve(ROOT, page);
    return !existsSync(target) || (anchor && target.endsWith(".md") && !anchorsOf(read(target)).includes(anchor));
  });
}

function anchorsOf(markdown: string): string[] {
  return [...markdown.replace(FENCE, "").matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w\- ]/g, "")
      .replaceAll(" ", "-"),
  );
}

function leaves(command: Command): Command[] {
  return command.commands.length === 0 ? [command] : command.commands.flatMap(leaves);
}

function pathOf(command: Command): string[] {
  return command.parent ? [...pathOf(command.parent), command.name()] : [];
}

describe.each(PAGES)("%s", (page) => {
  const markdown = read(page);

  test("its manifests are valid", () => {
    expect(blocks(markdown, "yaml").flatMap(manifestProblems)).toEqual([]);
  });

  test("its messages parse", () => {
    expect(blocks(markdown, "json").flatMap(messagesIn).flatMap(messageProblems)).toEqual([]);
  });

  test("its command lines parse", async () => {
    const problems = await Promise.all(blocks(markdown, "sh").flatMap(commandLines).map(usageProblem));
    expect(problems.filter(Boolean)).toEqual([]);
  });

  test("its links resolve", () => {
    expect(brokenLinks(page, markdown)).toEqual([]);
  });
});

describe.each(leaves(buildProgram(silent(), async () => {})).map((command) => [pathOf(command).join(" "), command]))(
  "drover %s",
  (name, command) => {
    test("has an example in its help that parses", async () => {
      let help = "";
      command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
      const examples = commandLines(help.slice(help.indexOf("\nExample"))).filter((words) =>
        words.join(" ").startsWith(name),
      );
      expect(examples).not.toEqual([]);
      expect((await Promise.all(examples.map(usageProblem))).filter(Boolean)).toEqual([]);
    });

    test("is in the reference with all its flags", () => {
      const reference = read("docs/commands.md");
      const words = [`\`${name}`, ...command.options.map((option) => option.long)];
      expect(words.filter((word) => !reference.includes(word))).toEqual([]);
    });
  },
);

test("the checks catch a wrong sample of each kind", async () => {
  const page = [
    "```yaml\nspec:\n  manager: {targetSise: 1}\n```",
    '```json\n{"type": "tick"}\n{"type": "rollout.start", "group": "shop-prod/us-central1/web"}\n```',
    '```sh\ncat web.yaml | DROVER_ENDPOINT=x drover apply -f - \\\n  --wiat > "out" # drover nothing\n```',
    "[gone](nowhere.md) [there](commands.md#exit-codes) [no such heading](commands.md#nothing)",
  ].join("\n");

  expect(blocks(page, "yaml").flatMap(manifestProblems)).toEqual([expect.stringContaining("targetSise")]);
  expect(blocks(page, "json").flatMap(messagesIn).flatMap(messageProblems)).toMatchObject([{ path: ["template"] }]);
  expect(await Promise.all(blocks(page, "sh").flatMap(commandLines).map(usageProblem))).toEqual([
    expect.stringContaining("unknown option '--wiat'"),
  ]);
  expect(brokenLinks("docs/sample.md", page)).toEqual(["nowhere.md", "commands.md#nothing"]);
});
