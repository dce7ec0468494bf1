const SERIES = /^(?:e2|n[124][ad]?|c[234][ad]?|t2[ad]|m[1-4]|h[34]d?|z3|x4|a[234]x?|g[24])$/;
const SHARED_CORE = ["e2-micro", "e2-small", "e2-medium", "f1-micro", "g1-small"];
const SHAPE = /^(?:standard|highmem|highcpu|megamem|ultramem|hypermem)-(\d+)(?:-[a-z]*lssd|-metal)?$/;
const WITH_GPUS = /^(?:high|mega|ultra|edge)gpu-\d+g(?:-nolssd)?$/;
const CUSTOM = /^(?:(?:e2|n[124][ad]?|g2)-)?custom-(?:\d+|micro|small|medium)-\d+(?:-ext)?$/;
const MOST_CPUS = 1920;

/** Whether the name has the form of one of Google's. Every zone has them all. */
export function isMachineType(name: string): boolean {
  const [series = "", ...rest] = name.split("-");
  const cpus = Number(SHAPE.exec(rest.join("-"))?.[1]);
  const hasShape = cpus === 1 || (cpus > 0 && cpus % 2 === 0 && cpus <= MOST_CPUS) || WITH_GPUS.test(rest.join("-"));
  return SHARED_CORE.includes(name) || CUSTOM.test(name) || (SERIES.test(series) && hasShape);
}
