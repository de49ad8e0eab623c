// A metric over time, for the groups that have most of it and for the others.
import type { ComponentChildren, JSX } from "preact";
import { maxColours } from "../charts/colours";
import { splitSeries } from "../charts/series";
import { SeriesChart } from "../charts/SeriesChart";
import type { Dimension, Metric } from "../model";
import { askWithOthers, useTable } from "../questions";
import { bucketFor, useView } from "../view";
import { TablePanel } from "./Panel";

interface Props {
  title: string;
  group: Dimension[];
  metric: Metric;
  lines?: boolean;
  controls?: ComponentChildren;
}

export function SplitChart({ title, group, metric, lines, controls }: Props): JSX.Element {
  const view = useView();
  const { selection } = view;
  const answer = useTable(
    { selection, group, bucket_ns: bucketFor(selection), order: metric, limit: maxColours },
    askWithOthers,
  );
  return (
    <TablePanel title={title} answer={answer} controls={controls}>
      {(table) => (
        <SeriesChart
          series={splitSeries(table, group, metric, view)}
          metric={metric}
          bucket={table.bucket_ns}
          lines={lines}
        />
      )}
    </TablePanel>
  );
}
