import * as z from "zod";
import type { ComputeCall } from "../compute/core/types.ts";
import { parseOrRefuse, Refusal } from "./refusal.ts";

export const SECRETS_PATH = /^\/v1\/(projects\/[^/]+\/secrets)(?:\/([^/:]+)(.*))?$/;

const creation = z.object({ secretId: z.string().regex(/^[\w-]{1,255}$/, "Use letters, digits, - and _") });
const newVersion = z.object({ payload: z.object({ data: z.base64() }) });

/** The part of Secret Manager's REST API that Drover uses. */
export class Secrets {
  /** Base64 payloads by `projects/P/secrets/NAME`, oldest first. */
  private readonly secrets = new Map<string, string[]>();

  /** The text of each version, oldest first. */
  versionsOf(secret: string): string[] {
    return (this.secrets.get(secret) ?? []).map((data) => Buffer.from(data, "base64").toString());
  }

  /** Adds a version, as the secret's owner would. */
  put(secret: string, text: string): void {
    this.secrets.set(secret, [...(this.secrets.get(secret) ?? []), Buffer.from(text).toString("base64")]);
  }

  answer({ method, path, query, body }: ComputeCall): object {
    const [, parent, id, rest = ""] = SECRETS_PATH.exec(path) ?? [];
    if (id === undefined && method === "POST") {
      return this.create(`${parent}/${parseOrRefuse(creation, query ?? {}).secretId}`);
    }

    const name = `${parent}/${id ?? ""}`;
    const versions = this.secrets.get(name);
    if (!versions) throw new Refusal(404, `Secret [${name}] not found.`);
    if (method === "GET" && rest === "") return { name };
    if (method === "POST" && rest === ":addVersion") {
      versions.push(parseOrRefuse(newVersion, body).payload.data);
      return { name: `${name}/versions/${versions.length}`, state: "ENABLED" };
    }

    const version = /^\/versions\/(latest|\d+):access$/.exec(rest)?.[1];
    if (method !== "GET" || !version) throw new Refusal(404, `The sandbox does not serve ${method} ${path}`);
    const number = version === "latest" ? versions.length : Number(version);
    const data = versions[number - 1];
    if (data === undefined) throw new Refusal(404, `Secret [${name}] has no version ${version}.`);
    return { name: `${name}/versions/${number}`, payload: { data } };
  }

  private create(name: string): object {
    if (this.secrets.has(name)) throw new Refusal(409, `Secret [${name}] already exists.`);
    this.secrets.set(name, []);
    return { name };
  }
}
