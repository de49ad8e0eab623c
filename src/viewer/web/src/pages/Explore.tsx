// Any metric by any grouping, as a chart and a table, and as CSV.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { download, toCsv } from "../csv";
import { metrics, visible } from "../format";
import { dimensions, isDimension, type Aggregation, type Dimension, type Metric } from "../model";
import { Choice } from "../parts/controls";
import { TablePanel } from "../parts/Panel";
import { Ranking } from "../parts/Ranking";
import { SplitChart } from "../parts/SplitChart";
import { askWithOthers, useQuestion, useTable } from "../questions";
import { bucketFor, useView } from "../view";

const metricChoices = Object.keys(metrics) as [Metric, ...Metric[]];
const dimensionChoices = Object.keys(dimensions) as [Dimension, ...Dimension[]];
const charts = { bars: "bars over time", lines: "lines over time", ranking: "ranking" } as const;
const limits = ["10", "50", "250"] as const;

/** It asks only when clicked, since the page has no use for every row's series. */
function Download({
  query,
  group,
  columns,
}: {
  query: Aggregation;
  group: Dimension[];
  columns: Metric[];
}): JSX.Element {
  const [wanted, setWanted] = useState(false);
  const { error, loading, retry } = useQuestion(
    "csv",
    undefined,
    wanted &&
      (async (ask) => {
        download(`${[query.order, ...group].join("-")}.csv`, toCsv(await askWithOthers(ask, query), group, columns));
        setWanted(false);
      }),
  );
  return (
    <>
      {error !== undefined && (
        <span class="failed" role="alert">
          {visible(error)}
        </span>
      )}
      <button disabled={loading} onClick={() => (wanted ? retry?.() : setWanted(true))}>
        Download CSV
      </button>
    </>
  );
}

export function Explore(): JSX.Element {
  const { address, selection } = useView();
  const metric = address.choice("metric", metricChoices);
  const first = address.choice("by", [...dimensionChoices, "none"]);
  const second = address.choice("and", ["none", ...dimensionChoices]);
  const chartChoices = metrics[metric].additive
    ? (["bars", "lines", "ranking"] as const)
    : (["lines", "ranking"] as const);
  const chart = address.choice<keyof typeof charts>("chart", chartChoices);
  const limit = address.choice("rows", limits);
  const group = [...new Set([first, second])].filter(isDimension);
  const query = { selection, group, order: metric, limit: Number(limit) };
  const answer = useTable(query, askWithOthers);

  const columns = [...new Set<Metric>([metric, "count", "errors", "bytes", "total_ns", "max_ns"])];
  const name = (each: string): string => (isDimension(each) ? dimensions[each] : "nothing");
  const timed = chart !== "ranking";
  return (
    <>
      <p class="links">
        <Choice
          label="show"
          name="metric"
          value={metric}
          options={metricChoices}
          text={(each) => metrics[each].label}
        />
        <Choice label="by" name="by" value={first} options={["none", ...dimensionChoices]} text={name} />
        <Choice label="and" name="and" value={second} options={["none", ...dimensionChoices]} text={name} />
        <Choice label="as" name="chart" value={chart} options={chartChoices} text={(each) => charts[each]} />
        <Choice label="rows" name="rows" value={limit} options={limits} />
        <Download query={{ ...query, bucket_ns: timed ? bucketFor(selection) : 0 }} group={group} columns={columns} />
      </p>
      {timed && <SplitChart title="Over time" group={group} metric={metric} lines={chart === "lines"} />}
      <TablePanel title="Ranking" answer={answer}>
        {(table) => <Ranking table={table} group={group} columns={columns} order={metric} others />}
      </TablePanel>
    </>
  );
}
