// One file under all its names: its offsets over time, for each life that its path had.
import type { JSX } from "preact";
import { fileOf, narrowed } from "../address";
import { EachOffset, gridFields, OffsetGrid, type Colouring } from "../charts/Offsets";
import { plural, size, visible } from "../format";
import type { Range, Row, Selection } from "../model";
import { tagsAt } from "../names";
import { Choice, Value } from "../parts/controls";
import { Panel, TablePanel } from "../parts/Panel";
import { Ranking } from "../parts/Ranking";
import { maxDrawnEvents, useEvents, useQuestion, useTable } from "../questions";
import { bucketFor, nothingIn, showing, useView, ViewContext } from "../view";

const maxLives = 6;
const gridRows = 48;

/** The view's selection is the life's reads and writes. */
function Life({ life, title, colouring }: { life: Row; title: string; colouring: Colouring }): JSX.Element {
  const { selection } = useView();
  const tag = life.key[0] ?? "";
  const few = (life.count ?? 0) <= maxDrawnEvents;
  const step = 2 ** Math.ceil(Math.log2(Math.max((life.max_offset ?? 0) / gridRows, 1)));
  const events = useEvents(few ? { selection, limit: maxDrawnEvents } : undefined);
  const grid = useTable(
    few
      ? undefined
      : {
          selection,
          group: ["offset", ...gridFields(colouring)],
          offset_step: step,
          bucket_ns: bucketFor(selection, 120),
          limit: 400,
        },
  );
  const facts = (
    <span class="note">
      {plural(life.count ?? 0, "call")}, {size(life.read_bytes ?? 0)} read, {size(life.written_bytes ?? 0)} written,{" "}
      {plural(life.faults ?? 0, "page fault")}, tag <Value field="tag" value={tag} />
    </span>
  );
  return few ? (
    <Panel
      title={title}
      answer={events}
      controls={facts}
      empty={(page) =>
        page.events.every((each) => each.document.dio.offset === undefined) && "These calls have no offsets."
      }
    >
      {(page) => <EachOffset events={page.events} tag={tag} colouring={colouring} />}
    </Panel>
  ) : (
    <TablePanel title={title} answer={grid} controls={facts}>
      {(table) => (
        <>
          <OffsetGrid table={table} step={step} colouring={colouring} />
          <p class="note">
            Each box stands for the calls in {size(step)} of the file, paler for fewer
            {table.more ? ", and the rarest are left out" : ""}. Zoom in to see single calls.
          </p>
        </>
      )}
    </TablePanel>
  );
}

/** The view's selection is the file's events. */
function Contents({ path }: { path: string }): JSX.Element {
  const view = useView();
  const { address, selection } = view;
  const transfers = narrowed(selection, { field: "direction", values: [""], not: true });
  const by = address.choice("colour", ["direction", "process"]);
  const lives = useTable({ selection: transfers, group: ["tag"], limit: maxLives, offsets: true, first: true });
  const names = useTable({ selection, group: ["path"], limit: 5 }).data;
  const users = useTable({ selection, group: ["process", "call"], order: "total_ns", limit: 50 });
  const processes = [...new Set(users.data?.rows.map((row) => row.key[0] ?? ""))];
  const inOrder = [...(lives.data?.rows ?? [])].sort((a, b) => (a.first ?? 0) - (b.first ?? 0));
  const otherNames = names?.rows.flatMap((row) => row.key).filter((name) => name !== path) ?? [];
  const none = users.data?.total.count ? "Nothing was read or written here in this time." : nothingIn(view);
  return (
    <>
      <p class="links">
        <a href={address.with({ file: undefined })}>All files</a>
        <a href={showing(view, selection, "events")}>Its events</a>
        <a href={showing(view, selection, "flame")}>Its code</a>
        <a href={address.with({ under: path, file: undefined })}>Files below it</a>
        <Choice label="colour by" name="colour" value={by} options={["direction", "process"]} />
      </p>
      {otherNames.length > 0 && (
        <p class="note">
          Also named {otherNames.map(visible).join(", ")}
          {names?.more && " and more"}.
        </p>
      )}
      {inOrder.length === 0 && <Panel title="Offsets" answer={lives} empty={() => none} />}
      {inOrder.length > 1 && (
        <p class="note">
          This path named{" "}
          {lives.data?.more
            ? `more than ${maxLives} files in turn. These are the busiest; zoom in for others`
            : `${inOrder.length} files in turn`}
          .
        </p>
      )}
      {inOrder.map((life, index) => (
        <ViewContext.Provider
          key={life.key[0]}
          value={{ ...view, selection: narrowed(transfers, { field: "tag", values: life.key }) }}
        >
          <Life
            life={life}
            title={inOrder.length > 1 ? `Offsets, life ${index + 1}` : "Offsets"}
            colouring={{ by, processes }}
          />
        </ViewContext.Provider>
      ))}
      <TablePanel title="Who used it" answer={users}>
        {(table) => (
          <Ranking
            table={table}
            group={["process", "call"]}
            columns={["count", "errors", "bytes", "disk_read_bytes", "max_ns", "total_ns"]}
            order="total_ns"
          />
        )}
      </TablePanel>
    </>
  );
}

/** Filters on names have led here, and would hide the file under its other ones. */
function withoutNames(selection: Selection & Range): Selection & Range {
  return {
    ...selection,
    path_within: undefined,
    path_contains: undefined,
    where: selection.where?.filter((each) => each.field !== "path"),
    except: selection.except?.filter((rows) => !rows.group.includes("path")),
  };
}

export function OneFile({ path }: { path: string }): JSX.Element {
  const view = useView();
  const { trace, selection: all } = view;
  const answer = useQuestion(path, all.from, async (ask) =>
    trace.rollups_only ? { tags: [], more: false } : tagsAt(ask, path, all.from),
  );
  const { tags, more } = answer.data ?? {};
  const rest = withoutNames(all);
  const selection = tags?.length
    ? { ...rest, file: fileOf(path, tags) }
    : narrowed({ ...rest, file: undefined }, { field: "path", values: [path] });
  return (
    <>
      <div class="subject" aria-busy={answer.loading}>
        <h1>
          <code>{visible(path)}</code>
        </h1>
        {more && (
          <p>So many files had this path that some are not followed to their other names. Zoom in for later ones.</p>
        )}
      </div>
      {tags ? (
        <ViewContext.Provider value={{ ...view, selection }}>
          <Contents path={path} />
        </ViewContext.Provider>
      ) : (
        <Panel title="Offsets" answer={answer} />
      )}
    </>
  );
}
