import { Hono, type MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { isAllowedHost } from "../../shared/model/allowed-hosts.ts";
import { Refusal } from "../apis/refusal.ts";
import { LOOPBACK_HOSTS, type World } from "../world.ts";
import { controlRoutes } from "./control-routes.ts";
import { googleRoutes, type Publish } from "./google-routes.ts";

const BODY_LIMIT_MB = 10;

/** A page in a browser can reach a loopback port too, but it cannot hide the name that it came by. */
const onlyFromLoopback: MiddlewareHandler = (context, next) => {
  const addresses = [context.req.url, context.req.header("origin") ?? context.req.url];
  if (addresses.every((address) => isAllowedHost(address, LOOPBACK_HOSTS))) return next();
  throw new Refusal(403, "The sandbox answers only requests to, and from, 127.0.0.1 or localhost");
};

function refuse(refusal: Refusal): Response {
  const { status, body } = refusal.toAnswer();
  return Response.json(body, { status });
}

export function sandboxApp(world: World, publish: Publish): Hono {
  const onError = (): Response => refuse(new Refusal(413, `The body is larger than ${BODY_LIMIT_MB} MB`));
  return new Hono()
    .use(onlyFromLoopback, bodyLimit({ maxSize: BODY_LIMIT_MB * 1024 * 1024, onError }))
    .route("/sandbox", controlRoutes(world))
    .route("/", googleRoutes(world, publish))
    .notFound(({ req }) => refuse(new Refusal(404, `The sandbox does not serve ${req.method} ${req.path}`)))
    .onError((error) => refuse(error instanceof Refusal ? error : new Refusal(500, error.message)));
}
