import type * as z from "zod";
import { groupId } from "../manifest/group-id.ts";
import { formatLimit, MAX_MESSAGE_BYTES } from "../manifest/limits.ts";
import { nearest } from "../manifest/nearest.ts";
import { pipelineProblems } from "../manifest/pipeline/rules.ts";
import { inWords, show, under } from "../manifest/problems.ts";
import { readJson } from "../manifest/read/json.ts";
import { ruleProblems } from "../manifest/rules/all.ts";
import { exactlyOne } from "../manifest/rules/finding.ts";
import { instanceFindings } from "../manifest/rules/instances.ts";
import { ceilingFindings } from "../manifest/rules/size.ts";
import { metadataFindings } from "../manifest/rules/template.ts";
import { mustBe } from "../manifest/scalars.ts";
import { checkSchema } from "../manifest/schema/check.ts";
import { groupReference } from "../manifest/schema/references.ts";
import type { Problem } from "../manifest/types.ts";
import { parseManifest } from "../manifest/validation/parse.ts";
import { type Fields, isFields, valueAt } from "../manifest/values.ts";
import { COMMAND_SCHEMAS, commandId, commandPipeline, signature } from "./command-schemas.ts";
import type { Command, CommandOf, Sequenced } from "./commands.ts";
import type { Signature } from "./journal.ts";
import type { ReleasedValues } from "./member-commands.ts";
import type { Subject } from "./receipt.ts";

/** A refusal keeps as much as is readable, so that the sender finds the receipt and the journal says whose it was. */
export type ParsedCommand =
  | { command: Command }
  | { problems: Problem[]; id?: string; subject?: Subject; said?: Signature & { type?: Command["type"] } };

const RESTORE_ALONE: Problem = {
  path: ["restore"],
  message: 'is only for a group that is left running; add --orphan ("orphan": true)',
};

export function parseCommand(text: string): ParsedCommand {
  const refuse = (message: string) => ({ problems: [{ path: [], message }] });
  if (text.length > MAX_MESSAGE_BYTES) return refuse(`is larger than the limit of ${formatLimit(MAX_MESSAGE_BYTES)}`);

  const reading = readJson(text.replace(/^\uFEFF/, ""));
  if ("notJson" in reading) return refuse(reading.notJson.message);
  const faults = reading.faults.map(bare);
  const [root] = reading.roots;
  if (!root) return { problems: faults };
  if (!isFields(root.value)) return refuse(mustBe('a JSON object with a "type"', root.value));

  const parsed = checkCommand(root.value);
  if ("command" in parsed && faults.length === 0) return parsed;
  const problems = "problems" in parsed ? [...faults, ...parsed.problems] : faults;
  const id = commandId.safeParse(root.value.id).data;
  const { type, by, note } = root.value;
  const said = {
    type: isCommandType(type) ? type : undefined,
    by: signature.by.safeParse(by).data,
    note: signature.note.safeParse(note).data,
  };
  return { problems, id, subject: subjectNamedIn(root.value), said };
}

function subjectNamedIn(fields: Fields): Subject {
  const inManifest = (...names: string[]): string | undefined => {
    const parts = names.map((name) => valueAt(fields, ["manifest", "metadata", name]));
    return parts.every((part) => typeof part === "string") ? parts.join("/") : undefined;
  };
  if (fields.pipeline !== undefined || fields.type === "pipeline.apply") {
    return { pipeline: commandPipeline.safeParse(fields.pipeline ?? inManifest("project", "name")).data };
  }
  return { group: groupReference.safeParse(fields.group ?? inManifest("project", "location", "name")).data };
}

function bare({ path, message }: Problem): Problem {
  return { path, message };
}

function isCommandType(type: unknown): type is Command["type"] {
  return typeof type === "string" && Object.hasOwn(COMMAND_SCHEMAS, type);
}

function checkCommand(fields: Fields): ParsedCommand {
  const { type } = fields;
  if (!isCommandType(type)) return { problems: [{ path: ["type"], message: unknownTypeMessage(type) }] };

  const schema: z.ZodType<Command> = COMMAND_SCHEMAS[type]();
  const checked = checkSchema(schema, fields);
  if ("value" in checked) {
    const problems = commandProblems(checked.value).map(bare);
    return problems.length > 0 ? { problems } : { command: checked.value };
  }
  if (type !== "group.apply") return checked;

  // The manifest's own parser also finds the broken rules in its valid parts.
  const parsed = parseManifest(fields.manifest);
  const outside = checked.problems.filter(({ path }) => path[0] !== "manifest");
  return { problems: [...outside, ...under(["manifest"], "problems" in parsed ? parsed.problems : [])] };
}

function unknownTypeMessage(type: unknown): string {
  const types = Object.keys(COMMAND_SCHEMAS);
  const meant = typeof type === "string" ? nearest(type, types) : undefined;
  return meant ? `is ${show(type)}, which is not a command; did you mean ${meant}?` : mustBe(inWords(types), type);
}

function commandProblems(command: Command): Problem[] {
  switch (command.type) {
    case "group.apply":
      return [...under(["manifest"], ruleProblems(command.manifest)), ...sequenceProblems(command)];
    case "group.delete":
      return command.restore && !command.orphan ? [RESTORE_ALONE] : [];
    case "pipeline.apply":
      return [...under(["manifest"], pipelineProblems(command.manifest)), ...sequenceProblems(command)];
    case "rollout.start":
    case "release.start":
      return [...releaseProblems(command), ...sequenceProblems(command)];
    case "instance.edit":
      return Object.keys(command.instances).length === 0 ? [namesNoVm("instances")] : [];
    case "instance.put":
      if (Object.keys(command.instances).length === 0) return [namesNoVm("instances")];
      return [...instanceFindings({ instances: command.instances }, groupId(command.group))];
    case "instance.remove":
    case "instance.restart":
    case "instance.replace":
      return command.names.length === 0 ? [namesNoVm("names")] : [];
    case "schedule.override":
      return overrideProblems(command);
    default:
      return [];
  }
}

function releaseProblems({ template, image, machineType, metadata = {} }: ReleasedValues): Problem[] {
  const hasValues = image !== undefined || machineType !== undefined || Object.keys(metadata).length > 0;
  if (hasValues === (template === undefined)) return [...metadataFindings(metadata, ["metadata"])];
  const message = hasValues
    ? "cannot go with image, machineType or metadata; keep one or the other, or put the base in spec.template.from"
    : "is missing; name a template, or an image, a machineType or metadata to release";
  return [{ path: ["template"], message }];
}

function sequenceProblems({ sequence, sequenceName, resetSequence }: Sequenced): Problem[] {
  if (sequenceName === undefined || sequence !== undefined || resetSequence) return [];
  return [{ path: ["sequenceName"], message: 'needs a build number; add --sequence ("sequence")' }];
}

function namesNoVm(field: string): Problem {
  return { path: [field], message: "is empty; name at least one VM" };
}

function overrideProblems({ group, size, min, wake }: CommandOf<"schedule.override">): Problem[] {
  const { location } = groupId(group);
  return [
    ...exactlyOne({ size, min, wake: wake || undefined }, ["size", "min", "wake"], []),
    ...ceilingFindings(size, ["size"], location),
    ...ceilingFindings(min, ["min"], location),
  ];
}
