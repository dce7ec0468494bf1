// Cloud Storage, as OpenTofu's backend and the provider use it.
import { createHash } from "node:crypto";
import { Refusal } from "./google-cloud.ts";

const NOT_FOUND = () => new Refusal(404, "No such object or bucket.");

function crc32c(bytes) {
  const table = Uint32Array.from({ length: 256 }, (_, entry) => {
    for (let bit = 0; bit < 8; bit++) entry = (entry >>> 1) ^ (entry & 1 ? 0x82f63b78 : 0);
    return entry;
  });
  const sum = Buffer.alloc(4);
  sum.writeInt32BE(~bytes.reduce((crc, byte) => (crc >>> 8) ^ table[(crc ^ byte) & 0xff], -1));
  return sum.toString("base64");
}

function describeObject(cloud, bucket, name) {
  const bytes = cloud.objects.get(`${bucket}/${name}`);
  if (!bytes) throw NOT_FOUND();
  const md5Hash = createHash("md5").update(bytes).digest("base64");
  return { bucket, name, generation: "1", size: String(bytes.length), md5Hash, crc32c: crc32c(bytes) };
}

function upload(cloud, bucket, { query, headers, bytes }) {
  const boundary = /boundary=(.*)/.exec(headers["content-type"])[1];
  const [metadata, content] = `\r\n${bytes.toString("latin1")}`
    .split(`\r\n--${boundary}`)
    .slice(1, 3)
    .map((part) => part.slice(part.indexOf("\r\n\r\n") + 4));
  const name = query.get("name") ?? JSON.parse(metadata).name;
  if (query.get("ifGenerationMatch") === "0" && cloud.objects.has(`${bucket}/${name}`)) {
    throw new Refusal(412, "The object exists.");
  }
  cloud.objects.set(`${bucket}/${name}`, Buffer.from(content, "latin1"));
  return describeObject(cloud, bucket, name);
}

/** `path` is `b`, `b/BUCKET`, `b/BUCKET/o` or `b/BUCKET/o/NAME`. */
export function answerStorage(cloud, request) {
  const { method, path, query, body } = request;
  const [, bucket, objects, name] = /^b(?:\/([^/]+)(\/o(?:\/(.+))?)?)?$/.exec(path) ?? [];
  if (path === "b") {
    if (cloud.resources.has(`storage/b/${body.name}`)) throw new Refusal(409, "You already own this bucket.");
    cloud.resources.set(`storage/b/${body.name}`, { ...body, id: body.name, location: body.location.toUpperCase() });
    return cloud.resources.get(`storage/b/${body.name}`);
  }
  if (path.endsWith("/anywhereCaches")) return {};
  const key = `storage/b/${bucket}`;
  if (!cloud.resources.has(key)) throw NOT_FOUND();
  if (!objects) {
    if (method === "DELETE") return cloud.resources.delete(key) && {};
    return Object.assign(cloud.resources.get(key), body);
  }
  if (method === "POST") return upload(cloud, bucket, request);
  if (!name) {
    const inside = [...cloud.objects.keys()].filter((at) => at.startsWith(`${bucket}/${query.get("prefix") ?? ""}`));
    return { items: inside.map((at) => describeObject(cloud, bucket, at.slice(bucket.length + 1))) };
  }
  const described = describeObject(cloud, bucket, name);
  if (method === "DELETE") return cloud.objects.delete(`${bucket}/${name}`) && {};
  return query.get("alt") === "json" ? described : cloud.objects.get(`${bucket}/${name}`);
}
