const KIB = 1024;
const MIB = 1024 * KIB;

/** Any input file. Terraform state is the large kind. */
export const MAX_FILE_BYTES = 64 * MIB;
/** YAML is far slower to read than JSON. A 4,000-VM manifest takes about 2 MiB. */
export const MAX_YAML_BYTES = 8 * MIB;
// What reading a file costs depends on how many things are in it, far more than on its size.
/** Keys, values and punctuation. 4,000 VMs with two disks and an address each take 225,000. */
export const MAX_YAML_TOKENS = 400_000;
export const MAX_YAML_LINES = 250_000;
/** 60 MiB of Terraform state with no white space has about 3,000,000 values, of which 1,400,000 are objects and lists. */
export const MAX_JSON_VALUES = 4_000_000;
export const MAX_JSON_BLOCKS = 1_750_000;
export const MAX_JSON_KEYS = 250_000;
export const MAX_DOCUMENTS = 20_000;
export const MAX_NESTING = 64;
/** In one manifest or command: over a hundred for each of 4,000 VMs. */
export const MAX_VALUES = 500_000;
/** In one list or map of a manifest or command. */
export const MAX_ENTRIES = 10_000;
/** Listed for one file or manifest. Nobody reads further, and each costs time to explain and place. */
export const MAX_PROBLEMS = 1000;
/** What aliases may add to one file: values, and characters of text. */
export const MAX_ALIAS_VALUES = 500_000;
export const MAX_ALIAS_BYTES = 16 * MIB;

/** A command after decompression. */
export const MAX_MESSAGE_BYTES = 16 * MIB;
/** A command as published. Base64 makes this 500,000 bytes, which leaves room for the envelope in Eventarc's 512 KB. */
export const MAX_COMPRESSED_BYTES = 375_000;

/** A group's manifest and configs, compressed. Firestore takes 10 MiB in one commit, and status needs room to grow. */
export const MAX_PACKED_INTENT_BYTES = 8 * MIB;
/** The same as JSON, which every pass holds in memory several times. */
export const MAX_INTENT_BYTES = 32 * MIB;

/** Compute's limits on a VM's metadata: one value, and all keys and values together. */
export const MAX_METADATA_VALUE_BYTES = 256 * KIB;
export const MAX_METADATA_BYTES = 512 * KIB;

export const MAX_NATIVE_SCHEDULES = 128;

// A pipeline's record is one Firestore document of 1 MiB, which holds its manifest and two releases, compressed.
export const MAX_STAGES = 50;
export const MAX_MEMBER_PATTERNS = 200;
export const MAX_RELEASE_GROUPS = 2000;
/** A pipeline's manifest, and a release's values: each, compressed. */
export const MAX_PIPELINE_PART_BYTES = 100_000;

/** Compute Engine's ceilings on VMs in one group, by `listManagedInstancesResults`. */
export const MAX_GROUP_SIZE = {
  zonal: { PAGELESS: 1000, PAGINATED: 2000 },
  regional: { PAGELESS: 2000, PAGINATED: 4000 },
} as const;

export function formatCount(count: number): string {
  return count.toLocaleString("en-US");
}

export function formatLimit(bytes: number): string {
  return bytes % MIB === 0 ? `${bytes / MIB} MiB` : `${formatCount(bytes)} bytes`;
}
