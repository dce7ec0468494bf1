import { once } from "node:events";
import { connect, createServer } from "node:http2";
import { setTimeout as sleep } from "node:timers/promises";

/** Stands between a client and the Firestore emulator. While `trouble` is set, it refuses calls or holds them up. */
export async function firestoreProxy(emulatorHost: string) {
  const upstream = connect(`http://${emulatorHost}`);
  const proxy: { trouble?: { status: number; message: string } | { delayMs: number } } = {};
  const server = createServer().on("stream", async (stream, headers) => {
    const { trouble } = proxy;
    stream.on("error", () => {});
    if (trouble && "status" in trouble) {
      const refusal = { "grpc-status": trouble.status, "grpc-message": trouble.message };
      return stream.respond({ ":status": 200, "content-type": "application/grpc", ...refusal }, { endStream: true });
    }
    const call = upstream.request(headers).on("error", () => stream.destroy());
    let trailers = {};
    call.on("trailers", (given) => {
      trailers = given;
    });
    stream.pipe(call);
    const [reply] = await once(call, "response");
    // The reads are made at once, so what comes late is also old.
    await sleep(trouble?.delayMs ?? 0);
    if (stream.destroyed) return;
    stream.respond(reply, { waitForTrailers: true });
    stream.on("wantTrailers", () => stream.sendTrailers(trailers));
    call.pipe(stream);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(proxy, {
    host: `127.0.0.1:${server.address().port}`,
    close() {
      upstream.destroy();
      server.close();
    },
  });
}
