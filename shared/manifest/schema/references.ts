import * as z from "zod";
import { groupKey } from "../group-id.ts";
import { parseGroupReference } from "../group-reference.ts";
import { LOCATION, PROJECT, RESOURCE_NAME, ZONE } from "../names.ts";
import { type Link, parseLink } from "../parse-link.ts";
import { show } from "../problems.ts";
import { matching, scalar } from "../scalars.ts";
import type { Reference } from "../types.ts";

export const NAME_RULE = "up to 63 lower-case letters, digits and inner hyphens, starting with a letter";

export const resourceName = matching(RESOURCE_NAME, `a name of ${NAME_RULE}`);
export const location = matching(LOCATION, "a zone such as us-central1-a, or a region such as us-central1");

const isNumber = (typed: unknown): boolean => typeof typed === "string" && /^\d+$/.test(typed);

/** A number would give one group two identities. */
export const projectId = scalar({
  wanted: "a project id such as shop-prod",
  read: (typed) => (typeof typed === "string" && PROJECT.test(typed) && !isNumber(typed) ? typed : undefined),
  explain: (typed) => (isNumber(typed) ? `is ${show(typed)}, a project number; use the project's id` : undefined),
  editor: { type: "string", pattern: PROJECT.source },
});

export const groupReference = scalar({
  wanted: "project/location/name, or a link to the group",
  read: (typed) => {
    const { project, location, name } = (typeof typed === "string" && parseGroupReference(typed)) || {};
    return project && location && name ? groupKey({ project, location, name }) : undefined;
  },
  editor: { type: "string" },
}).describe("project/location/name, or a link to the group.");

type Scope = NonNullable<Link["scope"]>;
const SCOPE_EXAMPLES = { global: "global", regions: "regions/REGION", zones: "zones/ZONE" };

function reference(
  noun: string,
  scopes: [Scope, ...Scope[]],
  collections: [string, ...string[]],
): z.ZodType<Reference> {
  const fits = ({ project, scope, collection }: Link): boolean => {
    if (scope !== undefined) return scopes.includes(scope) && collections.includes(collection ?? "");
    return project === undefined && (collection === undefined || collection === collections[0]);
  };
  return scalar({
    wanted: `the name of ${noun}, or a link such as projects/PROJECT/${SCOPE_EXAMPLES[scopes[0]]}/${collections[0]}/NAME`,
    read: (typed) => {
      if (typeof typed !== "string") return undefined;
      const link = parseLink(typed.trim());
      return link && fits(link) ? typed.trim() : undefined;
    },
    editor: { type: "string" },
  });
}

export const template = reference("an instance template", ["global", "regions"], ["instanceTemplates"]);
export const healthCheck = reference(
  "a health check",
  ["global", "regions"],
  ["healthChecks", "httpHealthChecks", "httpsHealthChecks"],
);
export const backendService = reference("a backend service", ["global", "regions"], ["backendServices"]);
export const targetPool = reference("a target pool", ["regions"], ["targetPools"]);
export const resourcePolicy = reference("a resource policy", ["regions"], ["resourcePolicies"]);
export const address = reference("a reserved address (an IP goes in literal)", ["regions"], ["addresses"]);
export const disk = reference("a disk", ["zones", "regions"], ["disks"]);

export const zone = scalar({
  wanted: "a zone such as us-central1-a, or a link to one",
  read: (typed) => {
    if (typeof typed !== "string") return undefined;
    const link = parseLink(typed);
    const isZoneLink = link && !link.scope && (link.collection ?? "zones") === "zones";
    return isZoneLink && ZONE.test(link.name) ? typed : undefined;
  },
  editor: { type: "string" },
});

export const secret = matching(
  new RegExp(`^(?:projects/${PROJECT.source.slice(1, -1)}/secrets/)?[-\\w]{1,255}$`),
  "the name of a secret, or projects/PROJECT/secrets/NAME",
);

export const ipLiteral = scalar({
  wanted: "an IP address such as 10.0.0.5",
  read: (typed) => {
    if (typeof typed !== "string") return undefined;
    return z.regexes.ipv4.test(typed) || z.regexes.ipv6.test(typed) ? typed : undefined;
  },
  editor: { type: "string" },
});

const LOOPBACK = /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/;

function asUrl(typed: unknown): URL | undefined {
  if (typeof typed !== "string" || !/^https?:\/\/[^\s\\\p{C}]{1,2000}$/iu.test(typed)) return undefined;
  return URL.canParse(typed) ? new URL(typed) : undefined;
}

/** Such a URL is left out of the message, which may reach a log. */
function hasUser(typed: unknown): boolean {
  return typeof typed === "string" && /^[^/]*(?:\/\/[^/]*)?@/.test(typed.slice(0, 2000));
}

export const webhook = scalar({
  wanted: "an https URL (http is allowed only on localhost)",
  read: (typed) => {
    const url = asUrl(typed);
    if (!url || url.username || url.password) return undefined;
    return url.protocol === "https:" || LOOPBACK.test(url.hostname) ? String(typed) : undefined;
  },
  explain: (typed) =>
    hasUser(typed)
      ? "has a user name or password in it; remove them, and check the OIDC token that Drover sends"
      : undefined,
  editor: { type: "string", pattern: "^https?://" },
});

function prometheusFault(typed: unknown): string | undefined {
  if (hasUser(typed))
    return "has a user name or password in it; remove them, since Drover sends Prometheus no credentials";
  if (typeof typed !== "string") return undefined;
  if (/[?#]/.test(typed)) return "has a ? or a # in it; give the server's own URL, and put the query in promql";
  const endpoint = /\/(?:api\/v1(?:\/query(?:_range)?)?|graph)\/?$/.exec(asUrl(typed)?.pathname ?? "")?.[0];
  return endpoint && `ends in ${endpoint}; leave that out, since Drover adds /api/v1/query itself`;
}

/** It is sent no token, so plain http will do, as is usual inside a network. */
export const prometheusUrl = scalar({
  wanted: "a URL such as http://prometheus.internal:9090",
  read: (typed) => (asUrl(typed) && !prometheusFault(typed) ? String(typed) : undefined),
  explain: prometheusFault,
  editor: { type: "string", pattern: "^https?://" },
});
