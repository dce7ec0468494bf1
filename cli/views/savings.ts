import type { Style } from "../terminal/style.ts";
import { table } from "../terminal/table.ts";
import { figure } from "../terminal/words.ts";

interface Amount {
  vmHours: number;
  /** In the currency of the prices. */
  cost?: number;
}

export interface SavingsReport {
  groups: (Amount & { group: string })[];
  total: Amount;
}

export function renderSavings({ groups, total }: SavingsReport, style: Style): string {
  const isPriced = total.cost !== undefined;
  const row = (name: string, { vmHours, cost }: Amount): string[] => [
    name,
    figure(vmHours),
    ...(isPriced ? [cost?.toFixed(2) ?? "-"] : []),
  ];
  const rows = groups.filter(({ vmHours }) => vmHours > 0).map((one) => row(one.group, one));
  if (rows.length === 0) return "No VM-hours were saved in that time.";
  const head = ["GROUP", "VM-HOURS SAVED", ...(isPriced ? ["COST SAVED"] : [])];
  return table(head, [...rows, row("Total", total).map((cell) => style.bold(cell))], style);
}
