import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { secureHeaders } from "hono/secure-headers";
import { groupKey } from "../../shared/manifest/group-id.ts";
import { pipelineKey } from "../../shared/manifest/pipeline/key.ts";
import { CliError } from "../errors/errors.ts";
import { explainingPort } from "../errors/port-error.ts";
import type { Reader } from "./reader.ts";

export interface Dashboard {
  url: string;
  close(): Promise<void>;
}

interface Page {
  script: string;
  style: string;
}

/** Any port passes, so that a tunnel works. It is the name that a rebinding attack cannot forge. */
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

const HTML = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Drover</title>
<link rel="icon" href="icon.svg">
<link rel="stylesheet" href="main.css">
<script type="module" src="main.js"></script>
<body><noscript>The dashboard needs JavaScript. <code>drover get</code> shows the same in a terminal.</noscript></body>
</html>`;

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32">
<rect width="32" height="32" rx="8" fill="#0f766e"/>
<g fill="#fff"><circle cx="9" cy="9" r="2.6"/><circle cx="9" cy="23" r="2.6"/><circle cx="13" cy="16" r="2.6"/></g>
<circle cx="22.5" cy="16" r="3.6" fill="#fcd34d"/></svg>`;

/** `pageFolder` holds the built main.js and main.css. */
export async function startDashboard(reader: Reader, port: number, pageFolder: URL): Promise<Dashboard> {
  const app = dashboardApp(reader, await readPage(pageFolder));
  const server = createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  await once(server.listen(port, "127.0.0.1"), "listening").catch(explainingPort(port));
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}

async function readPage(folder: URL): Promise<Page> {
  const read = (name: string): Promise<string> => readFile(new URL(name, folder), "utf8");
  try {
    return { script: await read("main.js"), style: await read("main.css") };
  } catch (cause) {
    throw new CliError("NotBuilt", "the page is not built. Run `npm run build`, and use the drover in dist/.", {
      cause,
    });
  }
}

function dashboardApp(reader: Reader, page: Page): Hono {
  const app = new Hono();
  const self = ["'self'"];
  const none = ["'none'"];

  app.use(
    secureHeaders({
      strictTransportSecurity: false,
      contentSecurityPolicy: {
        defaultSrc: none,
        scriptSrc: self,
        styleSrc: self,
        imgSrc: self,
        connectSrc: self,
        baseUri: none,
        formAction: none,
        frameAncestors: none,
      },
    }),
  );
  app.use(async (c, next) => {
    c.header("cache-control", "no-store");
    if (!LOOPBACK_HOST.test(c.req.header("host") ?? "")) {
      return c.json({ error: "Open the dashboard at 127.0.0.1 or localhost." }, 403);
    }
    if (c.req.method !== "GET" && c.req.method !== "HEAD") {
      return c.json({ error: "The dashboard is read-only." }, 405, { allow: "GET, HEAD" });
    }
    return next();
  });

  app.get("/", (c) => c.html(HTML));
  app.get("/icon.svg", (c) => c.body(ICON, 200, { "content-type": "image/svg+xml" }));
  app.get("/main.js", (c) => c.body(page.script, 200, { "content-type": "text/javascript; charset=utf-8" }));
  app.get("/main.css", (c) => c.body(page.style, 200, { "content-type": "text/css; charset=utf-8" }));

  app.get("/api/fleet", async (c) => c.json(await reader.fleet()));
  app.get("/api/groups/:project/:location/:name", async (c) => c.json(await reader.group(groupKey(c.req.param()))));
  app.get("/api/pipelines/:project/:name", async (c) => c.json(await reader.pipeline(pipelineKey(c.req.param()))));
  app.get("/api/journal", async (c) =>
    c.json(await reader.journal(c.req.query("subject"), Number(c.req.query("until")) || undefined)),
  );
  app.get("/api/savings/:days{7|30|90}", async (c) => c.json(await reader.savings(Number(c.req.param("days")))));

  // The page reads its address after the #, and says so itself if there is no such view.
  app.notFound((c) =>
    c.req.path.startsWith("/api/")
      ? c.json({ error: "There is no such page." }, 404)
      : c.redirect(`/#${encodeURI(c.req.path)}`),
  );
  app.onError((error, c) =>
    c.json({ error: error.message }, error instanceof CliError && error.reason === "NotFound" ? 404 : 502),
  );
  return app;
}
