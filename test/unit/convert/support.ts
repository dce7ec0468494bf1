import { expect } from "vitest";
import { convertDocuments } from "../../../shared/convert/pipeline/convert.ts";
import { readDocuments } from "../../../shared/manifest/read/documents.ts";
import { formatLocated } from "../../../shared/manifest/validation/validate.ts";

export const PROJECT = "shop-prod";
export const ZONE = "us-central1-a";
export const REGION = "us-central1";
export const link = (path) => `https://www.googleapis.com/compute/v1/projects/${PROJECT}/${path}`;

/** Converts text, or values that are written as JSON documents. Notes and problems come back as text. */
export function attempt(input, defaults: object = { project: PROJECT }) {
  const { documents, problems } = readDocuments(typeof input === "string" ? input : JSON.stringify(input), "input");
  expect(problems).toEqual([]);
  const conversion = convertDocuments(documents, defaults);
  return { ...conversion, notes: conversion.notes.join("\n"), problems: conversion.problems.map(formatLocated) };
}

/** A conversion that must succeed, with the first manifest's spec. */
export function converted(input, defaults?: object) {
  const conversion = attempt(input, defaults);
  expect(conversion.problems).toEqual([]);
  return { ...conversion, spec: conversion.manifests[0]?.spec };
}

/** The only problem of a conversion that must fail. */
export function problemOf(input, defaults?: object) {
  const { problems } = attempt(input, defaults);
  expect(problems).toHaveLength(1);
  return problems[0];
}

/** `show -json` of a plan that creates these resources, each given as `"TYPE.NAME": arguments`. */
export function planOf(resources) {
  const resource_changes = Object.entries(resources).map(([address, after]) => {
    const [type, name] = address.split(".");
    return { address, mode: "managed", type, name, change: { actions: ["create"], before: null, after } };
  });
  return { format_version: "1.2", resource_changes };
}

/** A state file that holds these resources, each given as `"TYPE.NAME": attributes`. */
export function stateOf(resources) {
  const entries = Object.entries(resources).map(([address, attributes]) => {
    const [type, name] = address.split(".");
    return { mode: "managed", type, name, instances: [{ attributes }] };
  });
  return { version: 4, terraform_version: "1.11.0", resources: entries };
}
