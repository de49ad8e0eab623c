// The whole state of a view, which lives in the address after its "#", so that it can be bookmarked.
import { useLayoutEffect, useState } from "preact/hooks";
import { isDimension, type Condition, type Range, type Rows, type Selection } from "./model";

export type Changes = Record<string, string | string[] | number | undefined>;

/** These say which traces are open, and how pages look. All the rest name things of one trace. */
const session = ["trace", "with", "side", "theme"];
const looks = ["metric", "split", "by", "and", "chart", "rows", "sort", "order", "colour", "as", "width"];
/** These go with the user from page to page, as do those of the session. The others belong to one page. */
const filters = ["from", "to", "is", "not", "under", "search", "slower", "waited", "except", "of", "tag", "offsets"];
/** Changing these leaves a list as it is. */
const beside = ["theme", "event", "more", "trace"];

function rowsIn(text: string): Rows[] {
  try {
    const { group, keys } = JSON.parse(text) as Rows;
    return group.every(isDimension) && keys.every((key) => key.length === group.length) ? [{ group, keys }] : [];
  } catch {
    return [];
  }
}

/** An address has one list of wanted values for each field, so two lists become what they have in common. */
function termsOf(where: Condition[], not: boolean): string[] {
  const own = where.filter((each) => Boolean(each.not) === not);
  const holds = (field: string, value: string): boolean =>
    not || own.every((each) => each.field !== field || each.values.includes(value));
  return [
    ...new Set(
      own.flatMap(({ field, values }) =>
        values.filter((value) => holds(field, value)).map((value) => `${field}:${value}`),
      ),
    ),
  ];
}

/** What makes an address select just this. */
export function selecting(selection: Selection): Changes {
  const { from, to, where = [], file = [], offset_from, offset_to } = selection;
  return {
    from,
    to,
    is: termsOf(where, false),
    not: termsOf(where, true),
    under: selection.path_within,
    search: selection.path_contains,
    slower: selection.min_latency_ns,
    waited: selection.waited,
    except: selection.except?.map((rows) => JSON.stringify(rows)),
    of: file.find((each) => each.field === "path")?.values,
    tag: file.find((each) => each.field === "tag")?.values,
    offsets: offset_from === undefined ? undefined : `${offset_from}_${offset_to}`,
    seq: selection.sequences?.map(String),
  };
}

/** The file at a path, and those with these tags under any name. */
export const fileOf = (path: string, tags: string[]): Condition[] => [
  { field: "path", values: [path] },
  { field: "tag", values: tags },
];

export class Address {
  readonly page: string;
  private readonly params: URLSearchParams;

  constructor(hash: string) {
    const [, page = "", query = ""] = /^#?\/?([^?]*)\??(.*)$/s.exec(hash) ?? [];
    this.page = page || "overview";
    this.params = new URLSearchParams(query);
  }

  text(name: string): string {
    return this.params.get(name) ?? "";
  }

  list(name: string): string[] {
    return this.params.getAll(name);
  }

  /** The list, with or without an item. */
  toggled(name: string, item: string, present: boolean): string[] {
    return [...this.list(name).filter((each) => each !== item), ...(present ? [item] : [])];
  }

  number(name: string): number | undefined {
    const value = Number(this.params.get(name) || NaN);
    return Number.isSafeInteger(value) ? value : undefined;
  }

  /** Those that are written as "from_to". */
  ranges(name: string): Range[] {
    return this.list(name).flatMap((text) => {
      const [from = NaN, to = NaN] = text.split("_").map(Number);
      return Number.isInteger(from) && Number.isInteger(to) ? [{ from, to }] : [];
    });
  }

  /** The first choice is the default. */
  choice<T extends string>(name: string, choices: readonly [T, ...T[]]): T {
    return choices.find((each) => each === this.text(name)) ?? choices[0];
  }

  /** The address of this view with some of its state changed, on this page or another. */
  with(changes: Changes, page: string = this.page): string {
    const params = new URLSearchParams(
      [...this.params].filter(([name]) => page === this.page || session.includes(name) || filters.includes(name)),
    );
    // A place in a list means nothing once the list changes.
    if (Object.keys(changes).some((name) => !beside.includes(name))) params.delete("after");
    for (const [name, value] of Object.entries(changes)) {
      params.delete(name);
      for (const each of [value ?? []].flat()) if (each !== "") params.append(name, String(each));
    }
    const query = params.toString().replace(/%2F|%3A/g, decodeURIComponent);
    return `#/${page}${query ? "?" : ""}${query}`;
  }

  /** The same, with nothing that is about one trace unless `changes` sets it. */
  afresh(changes: Changes, page?: string): string {
    const own = [...this.params.keys()].filter((name) => !session.includes(name) && !looks.includes(name));
    return this.with({ ...Object.fromEntries(own.map((name) => [name, undefined])), ...changes }, page);
  }

  /** What opens a trace. A pair that is being compared stays that pair. */
  opening(trace: string): Changes {
    if (trace !== this.text("with")) return { trace };
    return { trace, with: this.text("trace"), side: this.text("side") ? undefined : "b" };
  }

  /** Narrows to each condition's values, or leaves them out. */
  filtered(...conditions: Condition[]): string {
    const [wanted, unwanted] = [termsOf(conditions, false), termsOf(conditions, true)];
    const isReplaced = (term: string): boolean =>
      unwanted.includes(term) || conditions.some(({ field, not }) => !not && term.startsWith(`${field}:`));
    return this.with({
      is: [...this.list("is").filter((term) => !isReplaced(term)), ...wanted],
      not: [...new Set([...this.list("not").filter((term) => !wanted.includes(term)), ...unwanted])],
    });
  }

  conditions(): Condition[] {
    const found: Condition[] = [];
    for (const not of [false, true]) {
      for (const term of this.list(not ? "not" : "is")) {
        const [, field = "", value = ""] = /^(\w+):(.*)$/s.exec(term) ?? [];
        if (!isDimension(field)) continue;
        const same = found.find((each) => each.field === field && each.not === not);
        if (same) same.values.push(value);
        else found.push({ field, values: [value], not });
      }
    }
    return found;
  }

  /** The zoom, as far as it lies within `whole`. One that misses it was made on a longer trace. */
  range(whole: Range): Range {
    const { from, to } = overlap(whole, { from: this.number("from") ?? whole.from, to: this.number("to") ?? whole.to });
    return from < to ? { from, to } : { from: whole.from, to: whole.to };
  }

  selection(whole: Range): Selection & Range {
    const [offsets] = this.ranges("offsets");
    return {
      ...this.range(whole),
      where: this.conditions(),
      path_within: this.text("under").replace(/(.)\/+$/s, "$1") || undefined, // people end a folder with a slash
      path_contains: this.text("search") || undefined,
      min_latency_ns: this.number("slower"),
      waited: this.text("waited") || undefined,
      except: this.list("except").flatMap(rowsIn),
      file: this.text("of") ? fileOf(this.text("of"), this.list("tag")) : undefined,
      offset_from: offsets?.from,
      offset_to: offsets?.to,
      sequences: this.list("seq").map(Number).filter(Number.isSafeInteger),
    };
  }
}

export function go(href: string): void {
  location.hash = href;
}

/** Without a step for Back to undo. */
export function settle(href: string): void {
  location.replace(href);
}

export function useAddress(): Address {
  const [address, setAddress] = useState(() => new Address(location.hash));
  useLayoutEffect(() => {
    const follow = (): void => setAddress(new Address(location.hash));
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return address;
}

export const overlap = (one: Range, other: Range): Range => ({
  from: Math.max(one.from, other.from),
  to: Math.min(one.to, other.to),
});
export const span = (one: Range, other: Range = one): Range => ({
  from: Math.min(one.from, other.from),
  to: Math.max(one.to, other.to),
});

export function narrowed<T extends Selection>(selection: T, ...more: Condition[]): T {
  return { ...selection, where: [...(selection.where ?? []), ...more] };
}
