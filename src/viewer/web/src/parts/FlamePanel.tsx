// The flame graph of the view's selection, or of its change to another trace.
import type { JSX } from "preact";
import { settle } from "../address";
import { FlameGraph } from "../charts/FlameGraph";
import { count, plural } from "../format";
import type { Flame, Table, Trace } from "../model";
import { identityOf, maxFetchedUnasked, useConsent, useQuestion, versionOf } from "../questions";
import { nothingIn, useView } from "../view";
import { Choice } from "./controls";
import { Panel } from "./Panel";

const units = { time: "ns", bytes: "bytes", calls: "count" } as const;

function Stacks({ flame: { stacks, notes } }: { flame: Flame }): JSX.Element {
  const counts =
    stacks.stored === 0
      ? "None of these calls has a stack. Zoom out, or record with --stacks all."
      : `From ${plural(stacks.stored, "stack")}, which stand for the calls like theirs; ${count(stacks.truncated)} truncated, ${count(stacks.dropped)} dropped. Click a box to zoom.`;
  return <p class="note">{[counts, ...notes].join(" ")}</p>;
}

export function FlamePanel({ title, after }: { title: string; after?: Trace }): JSX.Element {
  const view = useView();
  const { address, trace, selection } = view;
  const by = address.choice("width", ["time", "bytes", "calls"]);
  const traces = after ? [trace, after] : [trace];
  const [agreed, agree] = useConsent([
    traces.map(identityOf),
    address.with({ find: undefined, frame: undefined, theme: undefined }),
  ]);
  const answer = useQuestion(
    [by, traces.map(identityOf)],
    [selection, traces.map(versionOf), agreed],
    async (ask): Promise<Flame | number> => {
      const tables = agreed
        ? []
        : await Promise.all(traces.map(({ name }) => ask<Table>("aggregate", { trace: name, selection })));
      const events = tables.reduce((sum, table) => sum + (table.total.count ?? 0), 0);
      return events > maxFetchedUnasked ? events : ask<Flame>("flame", { with: after?.name, selection, by });
    },
  );
  const controls = (
    <>
      <input
        type="search"
        aria-label="Search the code"
        placeholder="search the code"
        defaultValue={address.text("find")}
        onInput={(event) => settle(address.with({ find: event.currentTarget.value }))}
      />
      <Choice label="width" name="width" value={by} options={["time", "bytes", "calls"]} />
    </>
  );
  return (
    <Panel title={title} answer={answer} controls={controls}>
      {(flame) => {
        if (typeof flame === "number")
          return (
            <p class="state">
              This needs {count(flame)} events from the backend. Zoom in or filter, or{" "}
              <button onClick={agree}>Fetch them</button>
            </p>
          );
        const [root, ...boxes] = flame.boxes;
        if (!root)
          return (
            <p class="state">{by === "bytes" && trace.events > 0 ? "These calls moved no bytes." : nothingIn(view)}</p>
          );
        return (
          <>
            <FlameGraph boxes={[root, ...boxes]} unit={units[by]} differential={after !== undefined} />
            <Stacks flame={flame} />
          </>
        );
      }}
    </Panel>
  );
}
