// Files by directory. A directory's figures are those of all that is in it, and each is asked for when it is opened.
import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import type { Ask } from "../api";
import { visible } from "../format";
import { sums, type Figures, type Selection, type Table } from "../model";
import { askTable, useQuestion, versionOf } from "../questions";
import { rowOf } from "../rows";
import { nothingIn, useView } from "../view";
import { Panel } from "./Panel";
import { Cells, Headings, type Columns } from "./Ranking";

export interface Listing {
  selection: Selection;
  columns: Columns;
  /** Rows, of each directory in a tree. */
  limit: number;
  controls: JSX.Element;
}

interface Node {
  path: string;
  isDirectory: boolean;
  figures: Figures;
  level: number;
  open: boolean;
}

/** What a directory has beyond the limit. */
interface Cut {
  within: string;
  level: number;
}

const depthOf = (path: string): number => (path === "/" ? 0 : path.split("/").length - 1);

/** The server lists the calls on a directory itself apart from those below it. */
function entriesOf({ rows }: Table, level: number): Node[] {
  const nodes = new Map<string, Node>();
  for (const row of rows) {
    const [key = ""] = row.key;
    const path = key.replace(/(.)\/$/s, "$1");
    const { figures: held = {}, isDirectory = false } = nodes.get(path) ?? {};
    const figures: Figures = { max_ns: Math.max(held.max_ns ?? 0, row.max_ns ?? 0) };
    for (const sum of sums) figures[sum] = (held[sum] ?? 0) + (row[sum] ?? 0);
    nodes.set(path, { path, isDirectory: isDirectory || path !== key, figures, level, open: false });
  }
  return [...nodes.values()];
}

function Name({ node: { path, isDirectory, level, open }, parent }: { node: Node; parent: boolean }): JSX.Element {
  const { address } = useView();
  const name = visible(level === 0 ? path : parent ? "." : path.slice(path.lastIndexOf("/") + 1));
  if (!isDirectory)
    return (
      <a href={address.with({ file: path })} title={visible(path)}>
        {name}
      </a>
    );
  const href = address.with({
    open: address.toggled("open", path, !open),
    closed: address.toggled("closed", path, open),
  });
  return (
    <a href={href} title={visible(path)} aria-expanded={open}>
      {name}/
    </a>
  );
}

export function FileTree({ selection, columns, limit, controls }: Listing): JSX.Element {
  const view = useView();
  const { address, trace } = view;
  const { order } = columns;
  const [opened, closed] = [address.list("open"), address.list("closed")];
  const question = JSON.stringify([selection, order, limit, versionOf(trace)]);
  const known = useRef({ question, tables: new Map<string, Table>() });
  if (known.current.question !== question) known.current = { question, tables: new Map() };
  const { tables } = known.current;

  const list = async (ask: Ask, within: string | undefined, level: number, whole?: number): Promise<(Node | Cut)[]> => {
    const path = within ?? "/";
    const query = { selection: { ...selection, path_within: within }, order, limit, path_depth: depthOf(path) + 1 };
    const table = tables.get(path) ?? (await askTable(ask, { ...query, group: ["path"] }));
    tables.set(path, table);
    const time = whole ?? table.total.total_ns ?? 0;
    const nodes = entriesOf(table, level).sort((a, b) => (b.figures[order] ?? 0) - (a.figures[order] ?? 0));
    const parts = await Promise.all(
      nodes.map(async (node) => {
        // The way to where most of the time went is open at first.
        const wanted =
          opened.includes(node.path) || (2 * (node.figures.total_ns ?? 0) > time && !closed.includes(node.path));
        return node.isDirectory && wanted
          ? [{ ...node, open: true }, ...(await list(ask, node.path, level + 1, time))]
          : [node];
      }),
    );
    return [...parts.flat(), ...(table.more ? [{ within: path, level }] : [])];
  };
  const answer = useQuestion("tree", [question, opened, closed], (ask) => list(ask, selection.path_within, 0));

  const rows = (lines: (Node | Cut)[]): JSX.Element[] => {
    const nodes = lines.filter((line) => "path" in line);
    const max = nodes.reduce((greatest, node) => Math.max(greatest, node.figures[order] ?? 0), 1);
    const directories = new Set(nodes.filter((node) => node.open).map((node) => node.path));
    return lines.map((line) =>
      "within" in line ? (
        <tr key={`more in ${line.within}`}>
          <td class="note branch" colSpan={columns.columns.length + 1} style={{ "--level": line.level }}>
            There is more in {visible(line.within)}. Sort by another column, or filter.
          </td>
        </tr>
      ) : (
        <tr key={`${line.level} ${line.path}`}>
          <td class="wide branch" style={{ "--level": line.level }}>
            <span class="value">
              <Name node={line} parent={!line.isDirectory && directories.has(line.path)} />
            </span>
          </td>
          <Cells
            {...columns}
            figures={line.figures}
            selection={
              line.isDirectory ? { ...selection, path_within: line.path } : rowOf(selection, ["path"], [line.path])
            }
            max={max}
          />
        </tr>
      ),
    );
  };
  return (
    <Panel title="Files" answer={answer} controls={controls} empty={(lines) => lines.length === 0 && nothingIn(view)}>
      {(lines) => (
        <div class="scroll">
          <table>
            <thead>
              <tr>
                <th>file</th>
                <Headings {...columns} />
              </tr>
            </thead>
            <tbody>{rows(lines)}</tbody>
          </table>
        </div>
      )}
    </Panel>
  );
}
