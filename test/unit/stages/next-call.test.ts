import { expect, test } from "vitest";
import { nextCall } from "../../../shared/decide/calls/next-call.ts";
import { digest } from "../../../shared/model/digest.ts";
import { HOUR } from "../../../shared/time/duration.ts";
import { deepFreeze, factsOf, NOW } from "../../support/stages.ts";

const RESIZE = { kind: "size", summary: "resize", call: { method: "resize", size: 5 } };
const PATCH = { kind: "manager", summary: "patch", call: { method: "patch", body: {} } };
const [LATER, DUE] = [NOW + 1, NOW];

const tried = ({ call }, outcome, notBefore, fields = {}) => ({
  [digest(call)]: { outcome, count: 1, notBefore, ...fields },
});
const next = (proposals, attempts) => nextCall(deepFreeze(proposals), factsOf({ calls: { attempts } }), "fresh");

test.each([
  ["a patch goes before a resize", {}, "patch", []],
  ["a call that failed lets the next one by", tried(PATCH, "failed", LATER), "resize", ["failure CallFailed"]],
  ["and is tried again after its backoff", tried(PATCH, "failed", DUE), "patch", []],
  ["a throttled call waits, and is no failure", tried(PATCH, "throttled", LATER), "resize", ["wait Retrying"]],
  [
    "nothing goes while an accepted call does not show yet",
    tried(PATCH, "accepted", LATER),
    undefined,
    ["wait Retrying"],
  ],
  [
    "others go once it has been accepted twice",
    tried(PATCH, "accepted", LATER, { count: 2 }),
    "resize",
    ["wait Retrying"],
  ],
  ["it has a third try", tried(PATCH, "accepted", DUE, { count: 2 }), "patch", []],
  ["and no fourth", tried(PATCH, "accepted", DUE, { count: 3 }), "resize", ["failure NotConverging"]],
])("%s", (_rule, attempts, method, obstacles) => {
  const { chosen, found } = next([RESIZE, PATCH], attempts);
  expect(chosen?.action.method).toBe(method);
  expect(found.obstacles.map(({ kind, reason }) => `${kind} ${reason}`)).toEqual(obstacles);
});

const inDoubtSince = (decidedAt) => tried(PATCH, "unknown", DUE, { repeat: { requestId: "first", decidedAt } });

test.each([
  ["a new call has a fresh id", {}, "fresh", NOW],
  ["so has a call that failed", tried(PATCH, "failed", DUE), "fresh", NOW],
  ["a call in doubt keeps its id", inDoubtSince(NOW - HOUR + 1), "first", NOW - HOUR + 1],
  ["until Compute may have forgotten that", inDoubtSince(NOW - HOUR), "fresh", NOW],
])("%s", (_rule, attempts, requestId, decidedAt) => {
  expect(next([PATCH], attempts).chosen.action).toMatchObject({
    requestId,
    decidedAt,
    orderedAt: NOW,
    sendBy: NOW + 15_000,
  });
});

test("an attempt is kept only while its call is wanted", () => {
  const kept = tried(RESIZE, "failed", LATER);
  const { attempts, chosen, found } = next([RESIZE], { ...kept, ...tried(PATCH, "accepted", LATER) });
  expect([attempts, chosen, found.lookAgainAt]).toEqual([kept, undefined, [LATER]]);
});
