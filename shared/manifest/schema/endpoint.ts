import type * as z from "zod";
import { block } from "../blocks.ts";
import { choice, scalar, whole } from "../scalars.ts";
import { HTTP_METHODS, type HttpCall } from "../types.ts";
import { isFields } from "../values.ts";
import { webhook } from "./references.ts";

const MAX_PATH_LENGTH = 2000;
const MAX_BODY_LENGTH = 8192;
const MAX_CONTAINS_LENGTH = 1000;

/** What is wrong with a text, and how to fix it. The text itself is left out, since it may hold a password. */
type Fault = [pattern: RegExp, message: string];

const UNKNOWN_PLACEHOLDER: Fault = [
  /\$\{(?!instance\})/,
  "has a ${...} that Drover does not know; the only one is ${instance}, the VM's name",
];

function textWithout(faults: Fault[], maxLength: number): z.ZodType<string> {
  const faultOf = (typed: unknown): string | undefined => {
    if (isFields(typed) || Array.isArray(typed)) return "must be text; put single quotes around it";
    if (typed === undefined || typed === null || typed === "") return "has no value";
    if (String(typed).length > maxLength) return `is longer than ${maxLength} characters, which is the limit`;
    return [...faults, UNKNOWN_PLACEHOLDER].find(([pattern]) => pattern.test(String(typed)))?.[1];
  };
  return scalar({
    wanted: "text",
    read: (typed) => (faultOf(typed) ? undefined : String(typed)),
    explain: faultOf,
    editor: { type: "string", minLength: 1, maxLength },
  });
}

const path = textWithout(
  [
    [
      /^(?!\/)|^\/\//,
      "must start with one /, as in /health; it cannot name a host, since the call goes to the VM itself",
    ],
    [/[^!-~]|[\\#]/, "has a space, #, \\ or other character that a path cannot hold; percent-encode it, as in %20"],
  ],
  MAX_PATH_LENGTH,
);

const body = textWithout(
  [
    [
      /\r\nhost:|^[a-z]+ \S+ HTTP\/\d/im,
      "has a request line or a Host header, which a proxy could take for a call to another host; remove it",
    ],
  ],
  MAX_BODY_LENGTH,
);

/** The value is left out of the message, in case it is the header itself. */
const authSecret = scalar({
  wanted: "a secret's name",
  read: (typed) =>
    typeof typed === "string" && /^(?:projects\/[-\w.:]{1,100}\/secrets\/)?[-\w]{1,255}$/.test(typed)
      ? typed
      : undefined,
  explain: () => "must be the name of a secret in the deployment's hook_secrets, and not its value",
  editor: { type: "string" },
});

const http: z.ZodType<HttpCall> = block({
  port: whole(1, 65535).describe("One of the deployment's vm_ports."),
  path: path.describe("The path and query. ${instance} stands for the VM's name."),
  method: choice(...HTTP_METHODS)
    .describe("Default GET, or POST with a body.")
    .optional(),
  body: body.describe("Text to send. ${instance} stands for the VM's name.").optional(),
  contains: textWithout([], MAX_CONTAINS_LENGTH).describe("Text that a 200 must also have.").optional(),
  authSecret: authSecret.describe("One of the deployment's hook_secrets: the Authorization header.").optional(),
});

/** The fields of an `Endpoint`, for a block to spread among its own. */
export const endpointFields = {
  webhook: webhook.describe("The URL to call. Its host must be allowed at deployment.").optional(),
  http: http.describe("Calls the VM's own internal address, in place of a webhook.").optional(),
};
