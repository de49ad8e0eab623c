// How many calls took how long, over time.
import type { JSX } from "preact";
import { count, duration } from "../format";
import type { Table } from "../model";
import { rowOf } from "../rows";
import { eventsBehind, useView } from "../view";
import { extent, latencyAxis } from "./axes";
import { heat } from "./colours";
import { Legend } from "./Legend";
import { Plot } from "./Plot";
import { bucketIn, during } from "./SeriesChart";
import type { Shape } from "./shapes";

/** The table is grouped by latency. */
export function HeatMap({ table }: { table: Table }): JSX.Element {
  const view = useView();
  const { selection, dark } = view;
  const bucket = table.bucket_ns;
  const cells = table.rows
    .filter((row) => row.key[0])
    .flatMap((row) =>
      (row.series ?? []).map((cell) => ({ under: Number(row.key[0]), from: cell.from, calls: cell.count ?? 0 })),
    );
  const [, max] = extent(
    cells.map((cell) => cell.calls),
    1,
  );
  const [shortest, longest] = extent(
    cells.map((cell) => cell.under),
    1000,
  );
  // By logarithm, since the few slow calls matter most.
  const colour = (calls: number): string => heat(max === 1 ? 1 : Math.log(calls) / Math.log(max), dark);

  const shapes = cells.map(({ under, from, calls }): Shape => ({
    from,
    to: from + bucket,
    low: Math.log10(under / 2),
    high: Math.log10(under),
    colour: colour(calls),
    tip: () =>
      `${duration(under / 2)} to ${duration(under)}\ncalls: ${count(calls)}\n${during(bucketIn(selection, from, bucket))}`,
    href: () => {
      const cell = {
        ...rowOf(selection, ["latency"], [String(under)]),
        ...bucketIn(selection, from, bucket),
      };
      return eventsBehind(view, cell, "max_ns");
    },
  }));
  const steps = [...new Set([0, 0.25, 0.5, 0.75, 1].map((share) => Math.round(max ** share)))];
  return (
    <>
      <Plot
        label="calls by latency over time"
        range={selection}
        axis={latencyAxis(shortest / 2, longest)}
        shapes={shapes}
        height={240}
      />
      <Legend
        entries={steps.map((calls) => ({ name: calls === 1 ? "1 call" : count(calls), colour: colour(calls) }))}
      />
    </>
  );
}
