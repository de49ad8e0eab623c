// Follows a path back through renames and links, to the files that came to have it.
import type { Ask } from "./api";
import type { EventPage } from "./model";
import { askTable } from "./questions";

const namingCalls = ["rename", "renameat", "renameat2", "link", "linkat"];
/** As many as a condition takes. */
const maxValues = 256;
const maxSteps = 3;

interface Naming {
  time: number;
  from: string;
  to: string;
}

/** The calls that gave another file's name to one of `paths`, from a time on. */
async function namingsOf(ask: Ask, paths: string[], from: number): Promise<Naming[]> {
  const where = [
    { field: "call", values: namingCalls },
    { field: "outcome", values: ["success"] },
    { field: "path", values: paths },
  ];
  const { events } = await ask<EventPage>("events", { selection: { from, where }, limit: maxValues });
  return events
    .map(({ time, document: { file, dio } }) => ({ time, from: file?.path ?? "", to: dio.args?.file2?.path ?? "" }))
    .filter((naming) => naming.from && paths.includes(naming.to));
}

/** The tags of the files that had the path at some time from `from` on. `more` says that some are left out. */
export async function tagsAt(ask: Ask, path: string, from: number): Promise<{ tags: string[]; more: boolean }> {
  const names = [path];
  const namings: Naming[] = [];
  for (let step = 0, fresh = [path]; step < maxSteps && fresh.length > 0; step++) {
    const found = await namingsOf(ask, fresh, from);
    namings.push(...found);
    fresh = [...new Set(found.map((each) => each.from))]
      .filter((name) => !names.includes(name))
      .slice(0, maxValues - names.length);
    names.push(...fresh);
  }
  const { rows, more } = await askTable(ask, {
    selection: {
      from,
      where: [
        { field: "path", values: names },
        { field: "tag", values: [""], not: true },
      ],
    },
    group: ["path", "tag"],
    first: namings.length > 0,
    limit: 1000,
  });

  // A temporary name serves many files in turn, so only the last one before the call counts.
  const holder = (name: string, before: number): string[] => {
    const seen = rows
      .filter((row) => row.key[0] === name)
      .map((row) => ({ time: row.first ?? 0, tags: () => row.key.slice(1) }));
    const given = namings
      .filter((each) => each.to === name)
      .map(({ time, from: earlier }) => ({ time, tags: () => holder(earlier, time) }));
    const [last] = [...seen, ...given].filter((each) => each.time < before).sort((a, b) => b.time - a.time);
    return last?.tags() ?? [];
  };
  const tags = new Set([
    ...namings.filter((each) => each.to === path).flatMap((each) => holder(each.from, each.time)),
    ...rows.filter((row) => row.key[0] === path).flatMap((row) => row.key.slice(1)),
  ]);
  return { tags: [...tags].slice(0, maxValues), more: more || tags.size >= maxValues };
}
