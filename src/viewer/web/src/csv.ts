// A table as a CSV file for a spreadsheet.
import { distinct, metrics, placeholders } from "./format";
import type { Figures, Dimension, Metric, Row } from "./model";
import { remainder, type Grouped } from "./rows";

/**
 * An apostrophe keeps a spreadsheet from taking a traced name for a formula. Where the semicolon is the separator, a
 * spreadsheet starts a cell at one even inside quotes.
 */
function text(value: string): string {
  const shown = distinct(value)
    .replace(/^\s*[=+\-@]/, "'$&")
    .replaceAll(";", "\\x3b");
  return /[",]/.test(shown) ? `"${shown.replaceAll('"', '""')}"` : shown;
}

/** Each column of sums adds up to the total. */
export function toCsv(table: Grouped, group: Dimension[], columns: Metric[]): string {
  const timed = table.bucket_ns > 0;
  const linesOf = (row: Row, key: string[], sumsOnly = false): (string | number)[][] => {
    const figures = (cell: Figures): (string | number)[] =>
      columns.map((metric) => (sumsOnly && !metrics[metric].additive ? "" : (cell[metric] ?? 0)));
    const cells: (Figures & { from?: number })[] = timed ? (row.series ?? []) : [row];
    return cells
      .filter((cell) => !sumsOnly || figures(cell).some(Boolean))
      .map((cell) => [...key, ...(timed ? [((cell.from ?? 0) / 1e9).toFixed(9)] : []), ...figures(cell)]);
  };
  const named = (name: string): string[] => group.map(() => name);
  const { total, rows, others, more } = table;
  const lines = group.length
    ? [
        ...rows.flatMap((row) => linesOf(row, row.key.map(text))),
        ...(others ? linesOf(others.row, named(placeholders.others)) : []),
        ...linesOf(remainder(table), named(more && !others ? placeholders.others : placeholders.twice), true),
      ]
    : linesOf(total, []);
  return [[...group, ...(timed ? ["seconds"] : []), ...columns], ...lines].map((line) => `${line.join()}\r\n`).join("");
}

export function download(name: string, csv: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([csv], { type: "text/csv" }));
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}
