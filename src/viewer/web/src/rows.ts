// The events that a table's rows stand for, and those that they leave over.
import { narrowed } from "./address";
import {
  isDimension,
  sums,
  type Aggregation,
  type Condition,
  type Dimension,
  type Figures,
  type Row,
  type Selection,
  type Table,
} from "./model";

export interface Grouped extends Table {
  others?: { row: Row; selection: Selection };
}

export function conditionsOf(group: Dimension[], key: string[]): Condition[] {
  return group.map((field, at) => ({ field, values: [key[at] ?? ""] }));
}

export function rowOf<T extends Selection>(selection: T, group: Dimension[], key: string[]): T {
  return narrowed(selection, ...conditionsOf(group, key));
}

/** A backend takes only so many clauses, and each row of several fields is a few. */
const maxExceptedPairs = 10;

/** What is in none of the rows, if there is any and it can be asked for. */
export function othersOf(table: Table, { selection, group = [] }: Aggregation): Selection | undefined {
  if (!table.more || (group.length > 1 && table.rows.length > maxExceptedPairs)) return undefined;
  const rows = { group: group.filter(isDimension), keys: table.rows.map((row) => row.key) };
  return { ...selection, except: [...(selection.except ?? []), rows] };
}

function less(whole: Figures, parts: (Figures | undefined)[]): Figures {
  const rest = (sum: (typeof sums)[number]): number =>
    parts.reduce((left, part) => left - (part?.[sum] ?? 0), whole[sum] ?? 0);
  return Object.fromEntries(sums.map((sum) => [sum, rest(sum)]));
}

/** The sums that the rows lack of the total. They are negative where a call on two files counts in two rows. */
export function remainder({ total, rows, others }: Grouped): Row {
  const parts = others ? [...rows, others.row] : rows;
  const buckets = parts.map(({ series = [] }) => new Map(series.map((bucket) => [bucket.from, bucket])));
  const series = total.series?.map((bucket) => ({
    from: bucket.from,
    ...less(
      bucket,
      buckets.map((each) => each.get(bucket.from)),
    ),
  }));
  return { key: [], ...less(total, parts), series };
}
