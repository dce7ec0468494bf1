import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { openClients } from "../../../shared/google/clients.ts";
import { receiver } from "../../support/receiver.ts";

const tokenFor = (aud) =>
  `e30.${Buffer.from(JSON.stringify({ aud, exp: 4_000_000_000 })).toString("base64url")}.signed`;

test("a function's own identity signs its webhooks, with one token for each audience", async () => {
  const metadata = await receiver((response, { url }) => {
    const audience = new URL(url, "http://127.0.0.1").searchParams.get("audience");
    response.writeHead(200, { "metadata-flavor": "Google" }).end(audience ? tokenFor(audience) : "");
  });
  // An empty home and a stand-in metadata server keep real credentials out of reach.
  const home = mkdtempSync(join(tmpdir(), "drover-home-"));
  const env = { HOME: home, GOOGLE_APPLICATION_CREDENTIALS: "", METADATA_SERVER_DETECTION: "assume-present" };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  for (const name of ["GCE_METADATA_HOST", "GCE_METADATA_IP"]) vi.stubEnv(name, new URL(metadata.url).host);
  const clients = await openClients({ project: "ops" });
  onTestFinished(async () => {
    await clients.close();
    vi.unstubAllEnvs();
    rmSync(home, { recursive: true });
  });

  for (const audience of ["https://a.example.com", "https://b.example.com", "https://a.example.com"]) {
    expect(await clients.idTokenFor(audience)).toBe(tokenFor(audience));
  }

  expect(metadata.requests.filter(({ url }) => url.includes("/identity"))).toHaveLength(2);
});
