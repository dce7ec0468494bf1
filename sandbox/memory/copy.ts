/** The value as the other end of a wire would see it: its own copy, with no `undefined` fields. */
export function copy<Value>(value: Value): Value {
  return value === undefined ? value : JSON.parse(JSON.stringify(value));
}
