/** For `pMap` over a whole fleet: few requests are open at a time. */
export const FLEET_CONCURRENCY = { concurrency: 16 };
