// A table's figures over time, as series that know which events they stand for.
import { selecting } from "../address";
import { describe, metrics, placeholders } from "../format";
import type { Dimension, Figures, Metric, Row, Selection } from "../model";
import { conditionsOf, rowOf, type Grouped } from "../rows";
import type { View } from "../view";
import { partsOf, running } from "../waits";
import { colourAt, colourOf, colourOfWait, coloursFor, grey } from "./colours";
import type { Entry } from "./Legend";

export interface Series extends Entry {
  /** By the start of the bucket. */
  points: Map<number, number>;
  /** Its events, at all times. Absent if it is not made of events. */
  selection?: Selection;
  /** What its values are, if not the chart's metric. */
  label?: string;
}

function pointsOf(row: Row, value: (cell: Figures) => number | undefined): Map<number, number> {
  return new Map((row.series ?? []).map((bucket) => [bucket.from, value(bucket) ?? 0]));
}

/** A series for each row, and one for the others. */
export function splitSeries(
  table: Grouped,
  group: Dimension[],
  metric: Metric,
  { address, selection }: View,
): Series[] {
  const points = (row: Row): Map<number, number> => pointsOf(row, (cell) => cell[metric]);
  if (group.length === 0)
    return [{ name: metrics[metric].label, colour: colourAt(0), points: points(table.total), selection }];
  const named = group.length === 1 && (group[0] === "direction" || group[0] === "mode");
  const rows = table.rows.filter((row) => row[metric]);
  const colours = coloursFor(rows.map((row) => JSON.stringify([group, row.key])));
  const series: Series[] = rows.map((row, index) => ({
    name: group.map((field, at) => describe(field, row.key[at] ?? "")).join(" · "),
    colour: named ? colourOf(row.key[0] ?? "") : (colours[index] ?? grey),
    href: address.filtered(...conditionsOf(group, row.key)),
    points: points(row),
    selection: rowOf(selection, group, row.key),
  }));
  const { others } = table;
  if (others?.row[metric]) {
    const href = address.with({ except: selecting(others.selection).except });
    series.push({
      name: placeholders.others,
      colour: grey,
      href,
      points: points(others.row),
      selection: others.selection,
    });
  }
  return series;
}

export function percentileSeries(row: Row, selection: Selection): Series[] {
  return (["p50_ns", "p99_ns", "max_ns"] as const).map((metric, index) => ({
    name: metrics[metric].label,
    label: metrics[metric].label,
    colour: colourAt(index),
    points: pointsOf(row, (cell) => cell[metric]),
    selection,
  }));
}

/** Whether a reason only means that a thread had nothing to do, which would dwarf the rest, and was not asked for. */
export function isIdle({ trace, selection }: View, reason: string): boolean {
  return reason !== selection.waited && trace.wait_reasons.some((each) => each.name === reason && each.idle);
}

/**
 * The calls that spent time on a reason. A selection names only one, so under that filter the others lead to all the
 * selected calls, whose sums are the same.
 */
export function waitedFor(selection: Selection, reason: string): Selection {
  return { ...selection, waited: selection.waited ?? (reason === running ? undefined : reason) };
}

export function waitSeries(total: Row, view: View): Series[] {
  return partsOf(total.total_ns, total.waits)
    .filter(([reason]) => !isIdle(view, reason))
    .map(([reason]) => ({
      name: reason,
      label: reason,
      colour: colourOfWait(reason),
      href: reason === running ? undefined : view.address.with({ waited: reason }),
      points: pointsOf(total, (cell) => new Map(partsOf(cell.total_ns, cell.waits)).get(reason)),
      selection: waitedFor(view.selection, reason),
    }));
}
