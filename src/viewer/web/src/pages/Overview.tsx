// A trace at a glance. `report --html` shows the same from answers that are in its page.
import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { narrowed } from "../address";
import type { Answer } from "../api";
import { percentileSeries, splitSeries, type Series } from "../charts/series";
import { SeriesChart } from "../charts/SeriesChart";
import type { Aggregation, Dimension, Metric, Range, Report, Selection, Table } from "../model";
import { Subject, Totals } from "../parts/Facts";
import { Findings, useReporting, Verdict, type Reporting } from "../parts/Findings";
import { TablePanel } from "../parts/Panel";
import { Ranking } from "../parts/Ranking";
import { WaitsPanel } from "../parts/Waits";
import { useTable } from "../questions";
import { bucketFor, useView, type View } from "../view";

export function activityOf(selection: Selection & Range): Aggregation {
  return { selection, group: ["direction"], bucket_ns: bucketFor(selection, 110), percentiles: true, waits: true };
}

/** The charts that are drawn from that question's table. */
export const activityCharts: { title: string; metric: Metric; series: (table: Table, view: View) => Series[] }[] = [
  { title: "Calls", metric: "count", series: (table, view) => splitSeries(table, ["direction"], "count", view) },
  { title: "Bytes", metric: "bytes", series: (table, view) => splitSeries(table, ["direction"], "bytes", view) },
  { title: "Latency", metric: "p99_ns", series: (table, view) => percentileSeries(table.total, view.selection) },
];

interface Props {
  answers: Record<"activity" | "files" | "threads" | "calls", Answer<Table>>;
  report: Reporting<Report>;
  lines?: Record<string, string>;
}

export function Glance({ answers, report, lines }: Props): JSX.Element {
  const view = useView();
  const { activity } = answers;
  const top = (title: string, answer: Answer<Table>, field: Dimension, columns: Metric[]): JSX.Element => (
    <TablePanel title={title} answer={answer}>
      {(table) => <Ranking table={table} group={[field]} columns={columns} order="total_ns" />}
    </TablePanel>
  );
  return (
    <>
      <Subject trace={view.trace} />
      <Verdict report={report} />
      <WaitsPanel title="Where the time went" answer={activity} listed />
      <Totals total={activity.data?.total} />
      <Findings report={report} lines={lines} />
      <div class="columns">
        {activityCharts.map(({ title, metric, series }) => (
          <TablePanel key={title} title={title} answer={activity}>
            {(table) => <SeriesChart series={series(table, view)} metric={metric} bucket={table.bucket_ns} />}
          </TablePanel>
        ))}
        {top("Top calls", answers.calls, "call", ["count", "errors", "max_ns", "total_ns"])}
        {top("Top files", answers.files, "path", ["count", "bytes", "total_ns"])}
        {top("Top threads", answers.threads, "thread", ["count", "read_bytes", "written_bytes", "total_ns"])}
      </div>
    </>
  );
}

export function Overview(): JSX.Element {
  const { trace, selection } = useView();
  const top = { selection, order: "total_ns", limit: 8 } as const;
  const answers = {
    activity: useTable(activityOf(selection)),
    files: useTable({
      ...top,
      selection: narrowed(selection, { field: "path", values: [""], not: true }),
      group: ["path"],
    }),
    threads: useTable({ ...top, group: ["thread"] }),
    calls: useTable({ ...top, group: ["call"] }),
  };
  const drawn = useRef(false);
  drawn.current ||= Object.values(answers).every((answer) => !answer.loading);
  const report = useReporting(
    [trace],
    (ask) => ask<Report>(`report?trace=${encodeURIComponent(trace.name)}`),
    drawn.current,
  );
  return <Glance answers={answers} report={report} />;
}
