import { gunzipSync, gzipSync } from "node:zlib";
import { FieldValue, type Firestore } from "@google-cloud/firestore";
import type { PipelineStore } from "../../engine/ports.ts";
import { summarizePipeline } from "../../model/pipeline-record.ts";
import { RECORD_FORMAT } from "../../model/record.ts";
import { refuseNewerFormat } from "../../model/upgrade.ts";
import {
  addReceipt,
  commitRecord,
  documentId,
  fromVersion,
  summariesOf,
  summaryFields,
  toVersion,
  withDeadline,
} from "./calls.ts";
import type { Journal } from "./journal.ts";
import { COLLECTIONS, PIPELINE_SUMMARY_FIELDS } from "./layout.ts";

/** A pipeline is one document, with its record as compressed JSON. */
export function firestorePipelines(firestore: Firestore, journal: Journal): PipelineStore {
  const pipelines = firestore.collection(COLLECTIONS.pipelines);
  return {
    async load(pipeline) {
      const snapshot = await withDeadline(pipelines.doc(documentId(pipeline)).get());
      if (!snapshot.updateTime) return undefined;
      refuseNewerFormat(pipeline, snapshot.get("format"));
      return {
        record: JSON.parse(gunzipSync(snapshot.get("record")).toString()),
        version: toVersion(snapshot.updateTime),
      };
    },

    async save(record, expected, receipt, entries) {
      const summary = summaryFields(summarizePipeline(record), PIPELINE_SUMMARY_FIELDS);
      // Firestore keeps the update time of a document that a write leaves as it was.
      const savedAt = FieldValue.serverTimestamp();
      const document = { ...summary, format: RECORD_FORMAT, record: gzipSync(JSON.stringify(record)), savedAt };
      const ref = pipelines.doc(documentId(record.pipeline));
      const previous = expected ? fromVersion(expected) : undefined;
      const updateTime = await commitRecord(ref, document, previous?.updateTime, (batch) => {
        if (receipt) addReceipt(firestore, batch, receipt);
        journal.add(batch, entries);
      });
      return updateTime && toVersion(updateTime);
    },

    summaries: () => summariesOf(pipelines, PIPELINE_SUMMARY_FIELDS),
    due: (now) => summariesOf(pipelines.where("dueAt", "<=", now).orderBy("dueAt"), PIPELINE_SUMMARY_FIELDS),
  };
}
