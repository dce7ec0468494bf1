import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { listenOnLoopback } from "./loopback.ts";

/** An HTTP server that lasts for one test and keeps what it was sent. `answer` gets the response and the request. */
export async function receiver(answer = (response, _request) => response.end("{}")) {
  const requests = [];
  const { url, close } = await listenOnLoopback(
    createServer(async (incoming, response) => {
      const request = {
        method: incoming.method,
        url: incoming.url,
        headers: incoming.headers,
        body: await text(incoming),
      };
      requests.push(request);
      answer(response, request);
    }),
  );
  onTestFinished(close);
  return { url, requests };
}

export const answering = (status, body) => (response) =>
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
