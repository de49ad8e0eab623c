// What every page shares: the trace, the address, and the way from a figure to its events.
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { narrowed, selecting, type Address, type Changes } from "./address";
import { metrics } from "./format";
import type { Condition, Metric, Range, Selection, Trace, TraceList } from "./model";

export interface View {
  address: Address;
  trace: Trace;
  list: TraceList;
  selection: Selection & Range;
  dark: boolean;
  /** False in the page of `report --html`, where there is no server to lead to. */
  live: boolean;
}

export const ViewContext = createContext<View | undefined>(undefined);

export function useView(): View {
  const view = useContext(ViewContext);
  if (!view) throw new Error("a page was drawn without a trace");
  return view;
}

/** The address of a page that shows just this selection of the view's trace. */
export function showing({ address, trace }: View, selection: Selection, page: string, changes: Changes = {}): string {
  const { from = trace.from, to = trace.to } = selection;
  // Without a zoom, the page goes on following a trace that grows.
  const whole = from <= trace.from && to >= trace.to ? { from: undefined, to: undefined } : {};
  return address.afresh({ ...address.opening(trace.name), ...selecting(selection), ...whole, ...changes }, page);
}

export const failed: Condition = { field: "outcome", values: ["failure"] };

/** The events that add to a metric, where only some do. */
const contributors: Partial<Record<Metric, Condition>> = {
  errors: failed,
  faults: { field: "source", values: ["fault"] },
};

/** The address of the events that a selection's figure is made of. */
export function eventsBehind(view: View, selection: Selection, metric: Metric): string {
  const only = contributors[metric];
  const order = metrics[metric].unit === "ns" ? "latency" : undefined;
  return showing(view, only ? narrowed(selection, only) : selection, "events", { order });
}

export function oneEvent(view: View, sequence: number): string {
  return showing(view, { sequences: [sequence] }, "events", { event: sequence });
}

/** What to say in place of a chart or a list. */
export function nothingIn({ trace, live }: View): string {
  return trace.events === 0 || !live
    ? "There are no events."
    : "No events match. Widen the time range or remove a filter.";
}

/** The least of 1, 2, 5, 10, 20 and so on that cuts the range into at most `maxBuckets` buckets. */
export function bucketFor({ from, to }: Range, maxBuckets = 160): number {
  for (let decade = 1; ; decade *= 10) {
    for (const step of [decade, 2 * decade, 5 * decade]) if ((to - from) / step <= maxBuckets) return step;
  }
}
