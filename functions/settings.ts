import * as z from "zod";
import { DEFAULT_DATABASE } from "../shared/google/firestore/layout.ts";
import { DEFAULT_JOURNAL_DAYS } from "../shared/model/journal.ts";
import { teamsSchema } from "../shared/model/teams.ts";
import type { VmAccess } from "../shared/model/vm-access.ts";

const PROJECT = /^[a-z][-a-z0-9.:]*$/;
const HOST = /^(\*\.)?[\w-]+(\.[\w-]+)*$/;

function text(pattern: RegExp, wanted: string): z.ZodString {
  const error = ({ input }: { input?: unknown }): string =>
    `${input === undefined ? "is not set" : `has ${JSON.stringify(input)}`}, but needs ${wanted}`;
  return z.string({ error }).regex(pattern, { error });
}

function commaSeparated(value: string): string[] {
  return value.split(/[\s,]+/).filter((item) => item !== "");
}

function json(wanted: string): (value: string, context: z.RefinementCtx) => unknown {
  return (value, context) => {
    try {
      return JSON.parse(value);
    } catch {
      context.addIssue(`is not JSON, but needs ${wanted}`);
      return z.NEVER;
    }
  };
}

// The value is not quoted, since it may be the secret itself.
const secretName = z
  .string()
  .regex(/^(projects\/[^/]+\/secrets\/)?[\w-]+$/, "needs a secret's name, or projects/P/secrets/NAME");

const receiver = z.strictObject({
  format: z.enum(["slack", "googleChat", "webhook", "pagerduty"], "needs slack, googleChat, webhook or pagerduty"),
  secret: secretName,
  // Terraform writes null for an optional attribute that was left out.
  minSeverity: z.enum(["info", "warning", "error"], "needs info, warning or error").nullish(),
});

const variables = z.object({
  DROVER_PROJECT: text(PROJECT, "the id of the project that Drover runs in"),
  DROVER_DATABASE: text(/^([a-z][-a-z0-9]*|\(default\))$/, "a Firestore database's id").default(DEFAULT_DATABASE),
  DROVER_MANAGED_PROJECTS: z
    .string()
    .transform(commaSeparated)
    .pipe(z.array(text(PROJECT, "project ids, separated by commas")))
    .optional(),
  DROVER_WEBHOOK_HOSTS: z
    .string()
    .transform(commaSeparated)
    .pipe(z.array(text(HOST, "host names such as ops.example.com or *.example.com, with no scheme or port")))
    .default([]),
  DROVER_VPC_NETWORK: text(/^projects\/[^/]+\/global\/networks\/[^/]+$/, "projects/P/global/networks/NAME").optional(),
  DROVER_VM_PORTS: z
    .string()
    .transform(commaSeparated)
    .pipe(z.array(text(/^[1-9]\d{0,4}$/, "port numbers, separated by commas").transform(Number)))
    .optional(),
  DROVER_HOOK_SECRETS: z.string().transform(commaSeparated).pipe(z.array(secretName)).default([]),
  DROVER_TASKS_QUEUE: text(/^projects\/[^/]+\/locations\/[^/]+\/queues\/[^/]+$/, "projects/P/locations/L/queues/Q"),
  DROVER_TASKS_SERVICE_ACCOUNT: text(/^[^@\s]+@[^@\s]+$/, "a service account's email address"),
  DROVER_CALLS_PER_MINUTE: text(/^[1-9]\d*$/, "a whole number above 0")
    .transform(Number)
    .default(1500),
  DROVER_NOTIFICATIONS: z
    .string()
    .transform(json('a list such as [{"format": "slack", "secret": "drover-slack"}]'))
    .pipe(z.array(receiver, "needs a list of receivers"))
    .refine((all) => new Set(all.map(({ secret }) => secret)).size === all.length, "names one secret twice")
    .default([]),
  DROVER_TEAMS: z.string().transform(json("a map of teams by name")).pipe(teamsSchema).default({}),
  DROVER_JOURNAL_DAYS: text(/^[1-9]\d{0,4}$/, "a whole number above 0")
    .transform(Number)
    .default(DEFAULT_JOURNAL_DAYS),
  DROVER_ENDPOINT: text(/^http:\/\/(127\.0\.0\.1|localhost):\d+\/?$/, "a sandbox's address on loopback").optional(),
});

export type Variables = z.infer<typeof variables>;

export const VARIABLE_NAMES = Object.keys(variables.shape);

/** An empty variable counts as unset. Throws one error that names every bad setting. */
export function readVariables(environment: Record<string, string | undefined>): Variables {
  const given = VARIABLE_NAMES.map((name) => [name, environment[name]?.trim() || undefined]);
  const { data, error } = variables.safeParse(Object.fromEntries(given));
  if (data) return data;
  const problems = error.issues.map(({ path, message }) => `  ${z.core.toDotPath(path)} ${message}`);
  throw new Error(`Drover cannot start with these settings:\n${problems.join("\n")}`);
}

export function secretPath({ DROVER_PROJECT }: Variables, secret: string): string {
  return secret.includes("/") ? secret : `projects/${DROVER_PROJECT}/secrets/${secret}`;
}

export function vmAccessOf(variables: Variables): VmAccess | undefined {
  const { DROVER_VPC_NETWORK: network, DROVER_VM_PORTS: ports } = variables;
  const secrets = variables.DROVER_HOOK_SECRETS.map((secret) => secretPath(variables, secret));
  if (variables.DROVER_ENDPOINT) return { network, ports: ports ?? "any", secrets, range: "loopback" };
  return network === undefined ? undefined : { network, ports: ports ?? [], secrets, range: "private" };
}
