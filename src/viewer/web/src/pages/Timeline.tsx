// What happened when, on one axis: a metric split by who or what, waits, the device, each thread's calls, and latency.
import type { JSX } from "preact";
import { HeatMap } from "../charts/HeatMap";
import { Lanes } from "../charts/Lanes";
import { count, metrics } from "../format";
import { dimensions, type EventPage, type Metric } from "../model";
import { Choice } from "../parts/controls";
import { Devices } from "../parts/Devices";
import { Panel, TablePanel } from "../parts/Panel";
import { SplitChart } from "../parts/SplitChart";
import { WaitsPanel } from "../parts/Waits";
import { askTable, maxDrawnEvents, useQuestion, useTable } from "../questions";
import { bucketFor, nothingIn, useView } from "../view";

const splits = ["thread", "process", "title", "call", "path"] as const;
const choices = ["count", "bytes", "total_ns", "p50_ns", "p90_ns", "p99_ns", "max_ns"] as const;
const longestCalls = 300;

/** The call that explains a stall has often begun before the range does. */
function Threads(): JSX.Element {
  const view = useView();
  const { selection } = view;
  const answer = useQuestion("lanes", selection, async (ask) => {
    const { total } = await askTable(ask, { selection });
    const query = { selection, overlapping: true };
    const all =
      (total.count ?? 0) <= maxDrawnEvents && (await ask<EventPage>("events", { ...query, limit: maxDrawnEvents }));
    return all && !all.next ? all : ask<EventPage>("events", { ...query, order: "latency", limit: longestCalls });
  });
  const controls = answer.data?.next !== undefined && (
    <span class="note">
      These are the {longestCalls} longest calls. Drag over a chart to zoom in: all are drawn at {count(maxDrawnEvents)}{" "}
      or fewer.
    </span>
  );
  return (
    <Panel
      title="Threads"
      answer={answer}
      controls={controls}
      empty={({ events }) => events.length === 0 && nothingIn(view)}
    >
      {({ events }) => <Lanes events={events} />}
    </Panel>
  );
}

export function Timeline(): JSX.Element {
  const { address, selection } = useView();
  const split = address.choice("split", splits);
  const metric = address.choice("metric", choices);
  const series = { selection, bucket_ns: bucketFor(selection) };
  const waits = useTable({ ...series, waits: true });
  const heat = useTable({ ...series, group: ["latency"], limit: 32 });
  const chart = (shown: Metric, controls?: JSX.Element): JSX.Element => {
    const name = metrics[shown].label.replace(/^(?!p\d)./, (letter) => letter.toUpperCase());
    return <SplitChart title={`${name} by ${dimensions[split]}`} group={[split]} metric={shown} controls={controls} />;
  };
  return (
    <>
      {address.text("band") && <p class="note">The finding's intervals are shaded.</p>}
      {chart(
        metric,
        <>
          <Choice label="show" name="metric" value={metric} options={choices} text={(each) => metrics[each].label} />
          <Choice label="split by" name="split" value={split} options={splits} text={(each) => dimensions[each]} />
        </>,
      )}
      <WaitsPanel title="Time by wait reason" answer={waits} />
      <Devices />
      <Threads />
      {chart(metric === "bytes" ? "p99_ns" : "bytes")}
      <TablePanel title="Latency heat map" answer={heat}>
        {(table) => <HeatMap table={table} />}
      </TablePanel>
    </>
  );
}
