import { expect, test } from "vitest";
import { simulate } from "./simulate.ts";

async function transcriptOf(ports) {
  const lines = [];
  await simulate({ seed: 7, plant: { ports }, transcribe: (line) => lines.push(line) });
  return lines;
}

const backwards = (value) =>
  JSON.parse(JSON.stringify(value), (_key, item) =>
    item?.constructor === Object ? Object.fromEntries(Object.entries(item).reverse()) : item,
  );

test("a transcript shows neither a record's inner fields nor the order of keys", async () => {
  const reshaping = ({ store, compute, ...ports }) => ({
    ...ports,
    store: { ...store, save: (record, ...rest) => store.save({ ...record, unseen: true }, ...rest) },
    compute: {
      ...compute,
      getManager: async (group) => compute.getManager(group).then((found) => found && backwards(found)),
    },
  });
  const plain = await transcriptOf();

  expect(plain.map((line) => line.split(" ")[1])).toEqual(
    expect.arrayContaining(["call", "events", "receipt", "timer", "wake", "saved"]),
  );
  expect(await transcriptOf(reshaping)).toEqual(plain);
});

test("a transcript shows a change of wording that no invariant minds", async () => {
  const rewording = ({ store, ...ports }) => ({
    ...ports,
    store: {
      ...store,
      save: (record, expected, receipt) => store.save(record, expected, receipt && { ...receipt, reason: "Taken" }),
    },
  });

  expect(await transcriptOf(rewording)).not.toEqual(await transcriptOf());
});
