// The rows of a table, with a bar for the figure that ranks them.
import type { JSX } from "preact";
import { figure, metrics, placeholders } from "../format";
import { dimensions, type Dimension, type Figures, type Metric, type Selection } from "../model";
import { remainder, rowOf, type Grouped } from "../rows";
import { eventsBehind, useView } from "../view";
import { Link, Value } from "./controls";

export interface Columns {
  columns: readonly Metric[];
  order: Metric;
  /** Lets the user rank by another column, through `sort` in the address. */
  sortable?: boolean;
}

export function Headings({ columns, order, sortable }: Columns): JSX.Element {
  const { address } = useView();
  return (
    <>
      {columns.map((metric) => (
        <th
          key={metric}
          class={sortable ? "figure sortable" : "figure"}
          aria-sort={metric === order ? "descending" : undefined}
        >
          <Link href={sortable === true && address.with({ sort: metric })}>{metrics[metric].label}</Link>
        </th>
      ))}
    </>
  );
}

/** A number of events leads to them. `max` is the value of a full bar. */
export function Cells({
  columns,
  order,
  figures,
  selection,
  max,
}: Columns & { figures: Figures; selection?: Selection; max: number }): JSX.Element {
  const view = useView();
  const href = (metric: Metric): string | false =>
    selection !== undefined &&
    metrics[metric].unit === "count" &&
    Boolean(figures[metric]) &&
    eventsBehind(view, selection, metric);
  return (
    <>
      {columns.map((metric) => (
        <td
          key={metric}
          class={metric === order ? "figure ranked" : figures[metric] ? "figure" : "figure blank"}
          data-label={metrics[metric].label}
          style={metric === order ? { "--share": (figures[order] ?? 0) / max } : undefined}
        >
          <Link href={href(metric)}>{figure(metric, figures[metric])}</Link>
        </td>
      ))}
    </>
  );
}

interface Props extends Columns {
  table: Grouped;
  group: Dimension[];
  /** What the table is of, if not the view's. */
  selection?: Selection;
  /** Adds a row for what the others leave. */
  others?: boolean;
}

export function Ranking({ table, group, selection: own, others, ...columns }: Props): JSX.Element {
  const { address, selection: all } = useView();
  const selection = own ?? all;
  const rows = group.length ? table.rows : [table.total];
  const rest = others === true && table.more ? (table.others?.row ?? remainder(table)) : undefined;
  const max = Math.max(1, rest?.[columns.order] ?? 0, ...rows.map((row) => row[columns.order] ?? 0));
  const href = (field: Dimension, value: string): string | undefined =>
    field === "path" && value ? address.with({ file: value }, "files") : undefined;
  return (
    <div class="scroll">
      <table>
        <thead>
          <tr>
            {group.map((field) => (
              <th key={field}>{dimensions[field]}</th>
            ))}
            <Headings {...columns} />
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={JSON.stringify(row.key)}>
              {group.map((field, at) => (
                <td key={field} class={field === "path" || group.length === 1 ? "wide" : undefined}>
                  <Value field={field} value={row.key[at] ?? ""} href={href(field, row.key[at] ?? "")} />
                </td>
              ))}
              <Cells {...columns} figures={row} selection={rowOf(selection, group, row.key)} max={max} />
            </tr>
          ))}
          {rest && (
            <tr class="others">
              <td colSpan={group.length}>{placeholders.others}</td>
              <Cells {...columns} figures={rest} selection={table.others?.selection} max={max} />
            </tr>
          )}
        </tbody>
      </table>
    </div>
  );
}
