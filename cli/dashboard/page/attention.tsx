import type { JSX } from "preact";
import type { GroupKey } from "../../../shared/manifest/group-id.ts";
import type { Attention } from "../../../shared/model/attention.ts";
import { Notice } from "./parts.tsx";

/** Give `group` where the page is about more than one. */
export function AttentionNotice({ group, attention }: { group?: GroupKey; attention: Attention }): JSX.Element {
  return (
    <Notice tone={attention.level === "critical" ? "bad" : "warn"}>
      <b>{group ?? "Attention"}:</b> {attention.message}
      {attention.next.map((command) => (
        <span key={command}>
          <br />
          <code>{command}</code>
        </span>
      ))}
    </Notice>
  );
}
