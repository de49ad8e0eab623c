// Where in a file the reads and writes went, over time: each call if they are few, and otherwise a grid of them.
import type { JSX } from "preact";
import { count, describe, size, visible } from "../format";
import type { Dimension, Range, Table, TracedEvent } from "../model";
import { rowOf } from "../rows";
import { eventsBehind, oneEvent, useView } from "../view";
import { extent, linearAxis } from "./axes";
import { colourAt, colourOf, grey } from "./colours";
import { Legend, type Entry } from "./Legend";
import { Plot } from "./Plot";
import { bucketIn, during } from "./SeriesChart";
import type { Shape } from "./shapes";

export interface Colouring {
  by: "direction" | "process";
  /** The processes of all of the path's lives, so that each keeps its colour. */
  processes: string[];
}

/** A page fault is a read or a write too, and is shown apart from the calls. */
const fault = "fault";
const valueOf = (by: Colouring["by"], own: string, source?: string): string =>
  by === "direction" && source === fault ? fault : own;
const nameOf = (by: Colouring["by"], value: string): string =>
  by === "direction" && value === fault ? "page fault" : describe(by, value);

/** What an OffsetGrid's table is grouped by, after the offset. */
export const gridFields = ({ by }: Colouring): Dimension[] => [by, "cache", "source"];

interface Access extends Omit<Shape, "colour"> {
  value: string;
}

function Accesses({ accesses, colouring }: { accesses: Access[]; colouring: Colouring }): JSX.Element {
  const { address, selection } = useView();
  const { by, processes } = colouring;
  const colour = (value: string): string => (by === "direction" ? colourOf(value) : colourAt(processes.indexOf(value)));
  const narrowing = (value: string): string => {
    const own = { field: by, values: [value] };
    if (by !== "direction") return address.filtered(own);
    const faults = { field: "source" as const, values: [fault] };
    return value === fault ? address.filtered(faults) : address.filtered(own, { ...faults, not: true });
  };
  const entries: Entry[] = [...new Set(accesses.map((each) => each.value))]
    .sort()
    .map((value) => ({ name: nameOf(by, value), colour: colour(value), href: narrowing(value) }));
  if (accesses.some((each) => each.marked)) {
    entries.push({
      name: "missed the page cache",
      colour: grey,
      look: "marked",
      href: address.filtered({ field: "cache", values: ["miss"] }),
    });
  }
  if (accesses.some((each) => each.hollow)) entries.push({ name: "moved no bytes", colour: grey, look: "hollow" });
  const shapes = accesses.map((each) => ({ ...each, colour: colour(each.value) }));
  const [, top] = extent(
    accesses.map((each) => each.high),
    0,
  );
  return (
    <>
      <Plot
        label="offsets over time"
        range={selection}
        axis={linearAxis("offset", "bytes", top)}
        shapes={shapes}
        height={250}
      />
      <Legend entries={entries} />
    </>
  );
}

export function EachOffset({
  events,
  tag,
  colouring,
}: {
  events: TracedEvent[];
  tag: string;
  colouring: Colouring;
}): JSX.Element {
  const view = useView();
  const minPixels = events.length < 100 ? 8 : events.length < 1000 ? 4 : 2;
  const accesses = events.flatMap(({ time, direction, line, document: { dio, event, process } }): Access[] => {
    // A copy writes its second file, at an offset of that file.
    const offset = Number((direction === "copy" && dio.file_tag !== tag ? dio.args?.offset2 : dio.offset) ?? -1);
    if (offset < 0) return [];
    const bytes = Math.max(Number(dio.ret ?? 0), 0);
    return [
      {
        from: time,
        to: time + (event.duration ?? 0),
        low: offset,
        high: offset + bytes,
        value: valueOf(colouring.by, colouring.by === "direction" ? direction : (process.name ?? ""), dio.source),
        minPixels,
        hollow: bytes === 0,
        marked: (dio.disk_read_bytes ?? 0) > 0,
        tip: () => visible(line),
        href: () => oneEvent(view, event.sequence),
      },
    ];
  });
  return <Accesses accesses={accesses} colouring={colouring} />;
}

/** The table is of the view's selection. */
export function OffsetGrid({
  table,
  step,
  colouring,
}: {
  table: Table;
  step: number;
  colouring: Colouring;
}): JSX.Element {
  const view = useView();
  const { selection } = view;
  const bucket = table.bucket_ns;
  const rows = table.rows.filter((row) => row.key[0] && Number(row.key[0]) >= 0);
  const squares = new Map<string, string[]>();
  for (const { key, series = [] } of rows) {
    for (const { from } of series) {
      const square = `${key[0]} ${from}`;
      squares.set(square, [...(squares.get(square) ?? []), key.join()].sort());
    }
  }
  // Those that share a square of the grid stand side by side in it.
  const slot = (offset: string | undefined, from: number, value: string): Range => {
    const values = squares.get(`${offset} ${from}`) ?? [value];
    const width = bucket / values.length;
    const left = from + values.indexOf(value) * width;
    return { from: left, to: left + width };
  };
  const [, max] = extent(
    rows.flatMap((row) => (row.series ?? []).map((cell) => cell.count ?? 0)),
    1,
  );
  const accesses = rows.flatMap(({ key, series = [] }) => {
    const [offset, own = "", cache, source] = key;
    const value = valueOf(colouring.by, own, source);
    const offsets = { offset_from: Number(offset), offset_to: Number(offset) + step };
    const events = { ...rowOf(selection, gridFields(colouring), key.slice(1)), ...offsets };
    return series.map(({ from, count: calls = 0 }): Access => ({
      ...slot(offset, from, key.join()),
      opacity: 0.45 + (0.55 * calls) / max,
      low: offsets.offset_from,
      high: offsets.offset_to,
      value,
      marked: cache === "miss",
      tip: () =>
        `${nameOf(colouring.by, value)}${cache === "miss" ? " that missed the page cache" : ""}, in ${size(step)} from offset ${size(Number(offset))}\n` +
        `calls: ${count(calls)}\n${during(bucketIn(selection, from, bucket))}`,
      href: () => eventsBehind(view, { ...events, ...bucketIn(selection, from, bucket) }, "count"),
    }));
  });
  return <Accesses accesses={accesses} colouring={colouring} />;
}
