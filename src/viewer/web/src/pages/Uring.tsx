// How io_uring requests ran: inline, after a poll, or on a worker thread.
import type { JSX } from "preact";
import { narrowed } from "../address";
import { colourOf } from "../charts/colours";
import { Legend } from "../charts/Legend";
import { count, duration, percent } from "../format";
import type { Row, Selection, Table } from "../model";
import { Value } from "../parts/controls";
import { TablePanel } from "../parts/Panel";
import { SplitChart } from "../parts/SplitChart";
import { useTable } from "../questions";
import { rowOf } from "../rows";
import { eventsBehind, useView, ViewContext } from "../view";

const modes = ["inline", "poll", "worker"];

/** Requests that can be expected to run alike, as `summary` groups them. */
const kindDimensions = ["call", "request_size", "direct", "async"] as const;

interface Kind {
  key: string[];
  requests: number;
  byMode: Map<string, Row>;
}

function kindsOf(table: Table): Kind[] {
  const kinds = new Map<string, Kind>();
  for (const row of table.rows) {
    const key = row.key.slice(0, -1);
    const kind = kinds.get(key.join()) ?? { key, requests: 0, byMode: new Map<string, Row>() };
    kinds.set(key.join(), kind);
    kind.requests += row.count ?? 0;
    kind.byMode.set(row.key.at(-1) ?? "", row);
  }
  return [...kinds.values()].sort((a, b) => a.key.join(" ").localeCompare(b.key.join(" "), "en", { numeric: true }));
}

/** `selection` has every mode. Those that the filters leave out are pale. */
function KindRow({ kind: { key, requests, byMode }, selection }: { kind: Kind; selection: Selection }): JSX.Element {
  const view = useView();
  const isLeftOut = (mode: string): boolean =>
    view.selection.where?.some(
      ({ field, values, not = false }) => field === "mode" && values.includes(mode) === not,
    ) === true;
  const [call = "", size = "", direct, async] = key;
  const share = (mode: string): number => (byMode.get(mode)?.count ?? 0) / requests;
  return (
    <tr>
      <td>
        <Value field="call" value={call} />
        {async === "yes" && <span class="note">+ASYNC </span>}
        {direct === "yes" && <span class="note">direct</span>}
      </td>
      <td>{size !== "0" && <Value field="request_size" value={size} />}</td>
      <td class="figure" data-label="requests">
        {count(requests)}
      </td>
      <td class="wide">
        <span class="shares">
          {modes.filter(share).map((mode) => (
            <a
              key={mode}
              class={isLeftOut(mode) ? "pale" : undefined}
              href={eventsBehind(view, rowOf(selection, [...kindDimensions, "mode"], [...key, mode]), "count")}
              title={`${mode}\ncalls: ${count(byMode.get(mode)?.count ?? 0)}`}
              style={{ flexGrow: share(mode), background: colourOf(mode) }}
            />
          ))}
        </span>
      </td>
      {modes.map((mode) => {
        const row = byMode.get(mode);
        return (
          <td key={mode} class={`figure${isLeftOut(mode) ? " pale" : ""}${row ? "" : " blank"}`} data-label={mode}>
            {row ? (
              <>
                <b>{percent(share(mode))}</b>{" "}
                {row.p50_ns && (
                  <span class="note">
                    p50 {duration(row.p50_ns)}, p99 {duration(row.p99_ns ?? 0)}
                  </span>
                )}
              </>
            ) : (
              "–"
            )}
          </td>
        );
      })}
    </tr>
  );
}

export function Uring(): JSX.Element {
  const view = useView();
  const { address } = view;
  const requests = narrowed(view.selection, { field: "request_size", values: [""], not: true });
  // A share is of all modes, whichever are selected.
  const selection = { ...requests, where: requests.where?.filter((each) => each.field !== "mode") };
  const kinds = useTable({ selection, group: [...kindDimensions, "mode"], limit: 300, percentiles: true });
  const empty = (table: Table): string | false =>
    !table.total.count && "There are no io_uring requests in what is selected.";
  return (
    <>
      <TablePanel title="Requests by opcode and size" answer={kinds} empty={empty}>
        {(table) => (
          <div class="scroll">
            <table>
              <thead>
                <tr>
                  <th>opcode</th>
                  <th>size</th>
                  <th class="figure">requests</th>
                  <th>share</th>
                  {modes.map((mode) => (
                    <th key={mode} class="figure">
                      {mode}
                    </th>
                  ))}
                </tr>
              </thead>
              <tbody>
                {kindsOf(table).map((kind) => (
                  <KindRow key={kind.key.join()} kind={kind} selection={selection} />
                ))}
              </tbody>
            </table>
            <Legend
              entries={modes.map((mode) => ({
                name: mode,
                colour: colourOf(mode),
                href: address.filtered({ field: "mode", values: [mode] }),
              }))}
            />
            <p class="note">
              An inline request is issued by its submitter, which it blocks if it is slow. One that polls waits for its
              file to be ready. One that would block goes to a worker thread, which costs a hand-over.
            </p>
          </div>
        )}
      </TablePanel>
      {Boolean(kinds.data?.total.count) && (
        <ViewContext.Provider value={{ ...view, selection: requests }}>
          <SplitChart title="Requests by mode" group={["mode"]} metric="count" />
          <SplitChart title="p99 latency by mode" group={["mode"]} metric="p99_ns" />
        </ViewContext.Provider>
      )}
    </>
  );
}
