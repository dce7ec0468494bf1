import type { Json } from "../core/types.ts";
import type { Call, Routes } from "./call.ts";
import { itemsFor, listOf } from "./listing.ts";

const get = ({ world, ref }: Call): Json => world.operations.kept().require(ref).body;

export const operationRoutes: Routes = {
  "GET operations": (call) =>
    listOf(call, "operation", itemsFor(call, call.world.operations.kept()), ({ body }) => body),
  "GET operations/*": get,
  // The real method may return before the operation is done, too.
  "POST operations/*/wait": get,
};
