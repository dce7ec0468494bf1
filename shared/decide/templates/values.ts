import { imagePath } from "../../manifest/image-link.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { TemplateCopy, TemplateValues, ValuesView } from "../../model/releases.ts";

/** The values that a manifest or a command names, each under one key. `project` is the home of a bare image name. */
export function valuesIn(named: DeepReadonly<ValuesView> | undefined, project: string): TemplateValues {
  const { image, machineType, metadata = {}, labels = {} } = named ?? {};
  const under = (prefix: string, map: Record<string, string>): string[][] =>
    Object.entries(map).map(([key, value]) => [`${prefix}.${key}`, value]);
  return {
    ...(image !== undefined && { image: imagePath(image, project) }),
    ...(machineType !== undefined && { machineType }),
    ...Object.fromEntries([...under("metadata", metadata), ...under("labels", labels)]),
  };
}

/** The reverse of `valuesIn`. */
export function viewOf(values: TemplateValues): ValuesView {
  const under = (prefix: string): Record<string, string> | undefined => {
    const entries = Object.entries(values).filter(([key]) => key.startsWith(prefix));
    const short = entries.map(([key, value]) => [key.slice(prefix.length), value]);
    return entries.length > 0 ? Object.fromEntries(short) : undefined;
  };
  const { image, machineType } = values;
  return { image, machineType, metadata: under("metadata."), labels: under("labels.") };
}

export function valuesWhere(values: TemplateValues, keep: (key: string) => boolean): TemplateValues {
  return Object.fromEntries(Object.entries(values).filter(([key]) => keep(key)));
}

export function releasedIn(copy: DeepReadonly<TemplateCopy> | undefined): TemplateValues {
  return copy ? valuesWhere(copy.values, (key) => copy.released.includes(key)) : {};
}

/** The keys that only one of them has, or that they give different values. */
export function differingKeys(first: Record<string, unknown>, second: Record<string, unknown>): string[] {
  return Object.keys({ ...first, ...second }).filter((key) => first[key] !== second[key]);
}
