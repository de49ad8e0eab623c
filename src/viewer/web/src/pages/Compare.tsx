// Two traces side by side, on the same axes and under the same filters.
import type { JSX } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { settle, span } from "../address";
import { both, useAnswer, type Answer } from "../api";
import { waitSeries } from "../charts/series";
import { SeriesChart } from "../charts/SeriesChart";
import { visible } from "../format";
import type { FindingChanges, Table, Trace } from "../model";
import { Choice } from "../parts/controls";
import { Differences } from "../parts/Differences";
import { Gaps, Subject } from "../parts/Facts";
import { FindingCard, harmOf } from "../parts/FindingCard";
import { ReportingPanel, useReporting } from "../parts/Findings";
import { FlamePanel } from "../parts/FlamePanel";
import { Notice, Panel } from "../parts/Panel";
import { identityOf, useTrace, versionOf } from "../questions";
import { nothingIn, useView, ViewContext, type View } from "../view";
import { activityCharts, activityOf } from "./Overview";

/** Each side is drawn in a view of its own trace, so that whatever is clicked there leads into that trace. */
type Sides = [View, View];

function Changes({ sides }: { sides: Sides }): JSX.Element {
  const [a, b] = sides;
  const traces = [a.trace, b.trace];
  const changes = useReporting(traces, (ask) =>
    ask<FindingChanges>("changes", { trace: a.trace.name, with: b.trace.name }),
  );
  return (
    <ReportingPanel title="Findings" of={changes}>
      {({ findings }) => (
        <>
          {findings.length === 0 && <p>Neither trace has a finding.</p>}
          {findings.map(({ status, doubt, before, after }, index) => {
            const finding = after ?? before;
            return (
              <ViewContext.Provider key={index} value={after ? b : a}>
                {finding && (
                  <FindingCard finding={finding} status={status}>
                    {doubt && (
                      <p>
                        <em>{visible(doubt)}</em>
                      </p>
                    )}
                    {before && after && (
                      <p class="note">In A: {[before.severity, harmOf(before)].filter(Boolean).join(", ")}.</p>
                    )}
                  </FindingCard>
                )}
              </ViewContext.Provider>
            );
          })}
        </>
      )}
    </ReportingPanel>
  );
}

function useActivity({ trace, selection }: View): Answer<Table> {
  const query = { trace: trace.name, ...activityOf(selection) };
  return useAnswer(identityOf(trace), [query, versionOf(trace)], (ask) => ask<Table>("aggregate", query));
}

const charts: typeof activityCharts = [
  { title: "Time by wait reason", metric: "total_ns", series: (table, view) => waitSeries(table.total, view) },
  ...activityCharts,
];

function Charts({ sides }: { sides: Sides }): JSX.Element {
  const activity = both(useActivity(sides[0]), useActivity(sides[1]));
  return (
    <div class="columns">
      {charts.flatMap(({ title, metric, series }) =>
        ([0, 1] as const).map((own) => (
          <ViewContext.Provider key={title + own} value={sides[own]}>
            <Panel
              title={`${title} in ${own ? "B" : "A"}`}
              answer={activity}
              empty={(tables) => !tables[own].total.count && nothingIn(sides[own])}
            >
              {(tables) => (
                <SeriesChart
                  series={series(tables[own], sides[own])}
                  beside={series(tables[own ? 0 : 1], sides[own])}
                  metric={metric}
                  bucket={tables[own].bucket_ns}
                />
              )}
            </Panel>
          </ViewContext.Provider>
        )),
      )}
    </div>
  );
}

function SideBySide({ other }: { other: Trace }): JSX.Element {
  const view = useView();
  const { address, trace } = view;
  const selection = address.selection(span(trace, other));
  const [own, theirs] = [
    { ...view, selection },
    { ...view, selection, trace: other },
  ];
  const sides: Sides = address.text("side") ? [theirs, own] : [own, theirs];
  const [a, b] = sides;
  return (
    <>
      <div class="columns">
        {sides.map((side, index) => (
          <div key={index}>
            <p class="side">
              <b>{index ? "B" : "A"}</b> {visible(side.trace.name)}{" "}
              {side.trace.growing && <span class="live">● live</span>}
            </p>
            <Subject trace={side.trace} />
            {side === theirs && <Gaps trace={other} />}
          </div>
        ))}
      </div>
      <Changes sides={sides} />
      <ViewContext.Provider value={a}>
        <Differences after={b.trace} />
        <Charts sides={sides} />
        <FlamePanel title="Flame graph, from A to B" after={b.trace} />
      </ViewContext.Provider>
    </>
  );
}

/** The trace that the open one is compared with. Once it has been shown, it is in the address. */
export function useOtherTrace(wanted: boolean): Answer<Trace> {
  const { address, trace, list } = useView();
  const name = address.text("with") || list.traces.find((each) => each.name !== trace.name)?.name;
  useLayoutEffect(() => {
    if (wanted && name !== undefined && !address.text("with")) settle(address.with({ trace: trace.name, with: name }));
  }, [wanted, name, address, trace.name]);
  return useTrace(wanted ? name : undefined, list);
}

export function Compare({ other }: { other: Answer<Trace> }): JSX.Element {
  const { address, trace, list } = useView();
  const name = address.text("with");
  const names = [...new Set([...list.traces.map((each) => each.name), name])].filter(
    (each) => each && each !== trace.name,
  );
  if (names.length === 0) {
    const how = list.remote ? "Export another to this backend." : "Name both: dio-trace view before.dio after.dio";
    return <Notice title="Compare">There is only one trace. {how}</Notice>;
  }
  return (
    <>
      <p class="links">
        <Choice
          label="compare with"
          name="with"
          value={name}
          options={names}
          text={visible}
          href={(chosen) => address.afresh({ with: chosen })}
        />
        <a href={address.with({ side: address.text("side") ? undefined : "b" })}>Swap A and B</a>
      </p>
      {other.data ? <SideBySide other={other.data} /> : <Panel title="Compare" answer={other} />}
    </>
  );
}
