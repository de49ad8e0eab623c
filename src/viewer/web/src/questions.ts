// Questions about the view's trace, which are asked again as it grows.
import { useState } from "preact/hooks";
import { useAnswer, useFollowed, type Answer, type Ask } from "./api";
import { needsPercentiles } from "./format";
import type { Aggregation, EventPage, PageQuery, Table, Trace, TraceList } from "./model";
import { othersOf, type Grouped } from "./rows";
import { useView } from "./view";

/** The largest page that the server gives. A chart of more events draws sums instead. */
export const maxDrawnEvents = 5000;

export const identityOf = (trace: Trace): unknown => [trace.name, trace.trace.id];
export const versionOf = (trace: Trace): unknown => [trace.events, trace.note];

export function useTrace(name: string | undefined, list: TraceList | undefined): Answer<Trace> {
  const route = name && `trace?trace=${encodeURIComponent(name)}`;
  return useFollowed<Trace>(route, (trace) => list?.remote === true && !trace.growing);
}

/** As `useAnswer`, and its questions name the trace. */
export function useQuestion<T>(
  subject: unknown,
  details: unknown,
  load: ((ask: Ask) => Promise<T>) | false,
): Answer<T> {
  const { trace } = useView();
  return useAnswer(
    [identityOf(trace), subject],
    [versionOf(trace), details],
    load && ((ask) => load((route, body) => ask(route, { trace: trace.name, ...body }))),
  );
}

export function askTable(ask: Ask, query: Aggregation): Promise<Table> {
  const ranksByPercentile = query.order !== undefined && needsPercentiles(query.order);
  return ask("aggregate", { ...query, percentiles: ranksByPercentile || query.percentiles });
}

/** Also for what is in none of the rows. */
export async function askWithOthers(ask: Ask, query: Aggregation): Promise<Grouped> {
  const table = await askTable(ask, query);
  const selection = othersOf(table, query);
  if (!selection) return table;
  const { total } = await askTable(ask, { ...query, selection, group: [] });
  return { ...table, others: { row: total, selection } };
}

export function useTable(
  query: Aggregation | undefined,
  asker: (ask: Ask, query: Aggregation) => Promise<Grouped> = askTable,
): Answer<Grouped> {
  const shape = [query?.group, query?.order, query?.offset_step];
  return useQuestion(shape, query, query !== undefined && ((ask) => asker(ask, query)));
}

export function useEvents(query: PageQuery | undefined): Answer<EventPage> {
  return useQuestion("events", query, query !== undefined && ((ask) => ask<EventPage>("events", query)));
}

/** Findings and flame graphs need every event, which a backend has to send. */
export const maxFetchedUnasked = 100_000;
const agreed = new Set<string>();

/** Whether more than that may be fetched for `subject`, and a way to agree to it. */
export function useConsent(subject: unknown): [boolean, () => void] {
  const { list } = useView();
  const [, redraw] = useState<string>();
  const key = JSON.stringify(subject);
  const agree = (): void => {
    agreed.add(key);
    redraw(key);
  };
  return [!list.remote || agreed.has(key), agree];
}
