// The files, as a list or as a tree, or one of them.
import type { JSX } from "preact";
import { narrowed } from "../address";
import { Choice } from "../parts/controls";
import { FileTree, type Listing } from "../parts/FileTree";
import { TablePanel } from "../parts/Panel";
import { Ranking } from "../parts/Ranking";
import { useTable } from "../questions";
import { useView } from "../view";
import { OneFile } from "./OneFile";

const figures = [
  "total_ns",
  "count",
  "errors",
  "read_bytes",
  "disk_read_bytes",
  "written_bytes",
  "faults",
  "max_ns",
] as const;

function FileList({ selection, columns, limit, controls }: Listing): JSX.Element {
  const answer = useTable({ selection, group: ["path"], order: columns.order, limit });
  return (
    <TablePanel title="Files" answer={answer} controls={controls}>
      {(table) => (
        <>
          <Ranking table={table} group={["path"]} selection={selection} {...columns} />
          {table.more && (
            <p class="note">There are more files. Sort by another column, or filter by a part of the name.</p>
          )}
        </>
      )}
    </TablePanel>
  );
}

export function Files(): JSX.Element {
  const { address, selection } = useView();
  const path = address.text("file");
  if (path) return <OneFile key={path} path={path} />;
  const shape = address.choice("as", ["list", "tree"]);
  const limit = address.choice("rows", ["100", "1000"]);
  const listing: Listing = {
    selection: narrowed(selection, { field: "path", values: [""], not: true }),
    columns: { columns: figures, order: address.choice("sort", figures), sortable: true },
    limit: Number(limit),
    controls: (
      <>
        <Choice label="as" name="as" value={shape} options={["list", "tree"]} />
        <Choice label="rows" name="rows" value={limit} options={["100", "1000"]} />
      </>
    ),
  };
  return shape === "tree" ? <FileTree {...listing} /> : <FileList {...listing} />;
}
