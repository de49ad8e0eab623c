// What changed from the view's trace to another, by call, file, thread or process.
import type { JSX } from "preact";
import { figure, metrics, percent, visible } from "../format";
import { dimensions, type Comparison, type Figures, type Metric, type Trace } from "../model";
import { identityOf, useQuestion, versionOf } from "../questions";
import { nothingIn, useView } from "../view";
import { Choice, Value } from "./controls";
import { Panel } from "./Panel";

const columns: Metric[] = ["count", "errors", "bytes", "p99_ns", "total_ns"];
const groups = ["call", "path", "thread", "process"] as const;
const maxRows = 25;

function Change({ metric, before = 0, after = 0 }: { metric: Metric; before?: number; after?: number }): JSX.Element {
  const ratio = after / before;
  const change =
    before === 0
      ? "new"
      : after === 0
        ? "gone"
        : ratio >= 3
          ? `×${Number(ratio.toPrecision(2))}`
          : (ratio > 1 ? "+" : "−") + percent(Number(Math.abs(ratio - 1).toFixed(Math.abs(ratio - 1) < 0.1 ? 3 : 2)));
  if (before === after)
    return (
      <td class={before ? "figure note" : "figure note blank"} data-label={metrics[metric].label}>
        {figure(metric, before)}
      </td>
    );
  return (
    <td class="figure" data-label={metrics[metric].label}>
      {figure(metric, before)} → {figure(metric, after)}{" "}
      <span class={`change ${Math.abs(ratio - 1) < 0.1 ? "slight" : after > before ? "up" : "down"}`}>{change}</span>
    </td>
  );
}

type Group = (typeof groups)[number];

/** A request is named with its source, as in io_uring:read. A folded path stands for many, so no filter leads to it. */
function Name({ field, name }: { field: Group; name: string }): JSX.Element {
  if (field === "path" && name.includes("*")) return <span class="value">{visible(name)}</span>;
  const start = field === "call" ? name.indexOf(":") + 1 : 0;
  return (
    <>
      {name.slice(0, start)}
      <Value field={field} value={name.slice(start)} />
    </>
  );
}

function Rows({ comparison, field }: { comparison: Comparison; field: Group }): JSX.Element {
  const shown = columns.filter((metric) => field !== "path" || metric !== "p99_ns");
  const cells = ({ before, after }: Record<"before" | "after", Figures>): JSX.Element[] =>
    shown.map((metric) => <Change key={metric} metric={metric} before={before[metric]} after={after[metric]} />);
  return (
    <div class="scroll">
      <table>
        <thead>
          <tr>
            <th>{dimensions[field]}</th>
            {shown.map((metric) => (
              <th key={metric} class="figure">
                {metrics[metric].label}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          <tr class="sum">
            <td>all</td>
            {cells(comparison)}
          </tr>
          {comparison.rows.map((row) => (
            <tr key={row.name}>
              <td class="wide">
                <Name field={field} name={row.name} />
              </td>
              {cells(row)}
            </tr>
          ))}
        </tbody>
      </table>
      <p class="note">{[comparison.more ? "These changed most." : "", ...comparison.notes].join(" ")}</p>
    </div>
  );
}

export function Differences({ after }: { after: Trace }): JSX.Element {
  const view = useView();
  const field = view.address.choice("by", groups);
  const query = { with: after.name, selection: view.selection, by: field, limit: maxRows };
  const answer = useQuestion([identityOf(after), field], [query, versionOf(after)], (ask) =>
    ask<Comparison>("compare", query),
  );
  return (
    <Panel
      title="From A to B"
      answer={answer}
      empty={(data) => !data.before.count && !data.after.count && nothingIn(view)}
      controls={<Choice label="by" name="by" value={field} options={groups} text={(each) => dimensions[each]} />}
    >
      {(data) => <Rows comparison={data} field={field} />}
    </Panel>
  );
}
