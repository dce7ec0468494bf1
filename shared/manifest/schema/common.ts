import { type KeyRule, map, options } from "../blocks.ts";
import { choice, matching, text, whole } from "../scalars.ts";

const PLAIN_NAME = /^[a-zA-Z0-9][-\w]{0,62}$/;
const PLAIN_RULE = "up to 63 letters, digits, hyphens and underscores, starting with a letter or digit";

export const plainKey = (noun: string): KeyRule => ({ noun, pattern: PLAIN_NAME, rule: PLAIN_RULE });
export const plainName = matching(PLAIN_NAME, `a name of ${PLAIN_RULE}`);

export const INTERFACE_KEY: KeyRule = { noun: "interface name", pattern: /^nic\d{1,2}$/, rule: "nic0, nic1 and so on" };

export const description = text(2048).describe("Free text.");

export const METADATA_KEY: KeyRule = {
  noun: "metadata key",
  pattern: /^[-\w]{1,128}$/,
  rule: "up to 128 letters, digits, hyphens and underscores",
};
export const metadataValue = text(256 * 1024);
export const vmMetadata = map(METADATA_KEY, metadataValue);

export const vmLabels = map(
  {
    noun: "label key",
    pattern: /^[\p{Ll}\p{Lo}][-_\p{Ll}\p{Lo}\p{N}]{0,62}$/u,
    rule: "up to 63 lower-case letters, digits, hyphens and underscores, starting with a letter",
  },
  text(63),
);

export const machineType = matching(/^[a-z][-a-z0-9]{0,62}$/, "a machine type such as n2-standard-4");

export const vmAction = choice("NONE", "REFRESH", "RESTART", "REPLACE");

export const autoDelete = choice("NEVER", "ON_PERMANENT_INSTANCE_DELETION").describe(
  "Whether it is destroyed when its VM is deleted for good. Default NEVER.",
);

export const fixedOrPercent = options({
  fixed: whole().describe("A number of VMs."),
  percent: whole(0, 100).describe("A share of the group."),
});
