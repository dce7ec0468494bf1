/** Runs `create` on first use and shares its result. A failure is not kept, so the next use tries again. */
export function lazy<Value>(create: () => Promise<Value>): () => Promise<Value> {
  let pending: Promise<Value> | undefined;
  return () => {
    pending ??= create().catch((error: unknown) => {
      pending = undefined;
      throw error;
    });
    return pending;
  };
}
