// A report: its verdict, and its findings.
import type { ComponentChildren, JSX } from "preact";
import { useAnswer, type Answer, type Ask } from "../api";
import { count, visible } from "../format";
import type { Finding, Report, Trace } from "../model";
import { identityOf, maxFetchedUnasked, useConsent } from "../questions";
import { Fold } from "./controls";
import { FindingCard } from "./FindingCard";
import { Notice, Panel } from "./Panel";

export interface Reporting<T> {
  answer: Answer<T>;
  /** Says why nothing is being asked, if so. */
  obstacle?: ComponentChildren;
  controls?: ComponentChildren;
}

/**
 * An answer that takes every event of some traces, so a trace that grows is looked at again only on demand. Until
 * `ready`, the server is left to the questions that it can answer at once.
 */
export function useReporting<T extends { events: number }>(
  traces: Trace[],
  load: (ask: Ask) => Promise<T>,
  ready = true,
): Reporting<T> {
  const events = traces.reduce((sum, trace) => sum + trace.events, 0);
  const [agreed, agree] = useConsent(traces.map(identityOf));
  const obstacle = traces.some((trace) => trace.rollups_only)
    ? "Findings need events, and the backend has only rollups."
    : !agreed &&
      events > maxFetchedUnasked && (
        <>
          Findings need all {count(events)} events from the backend. <button onClick={agree}>Look for findings</button>
        </>
      );
  const answer = useAnswer(
    traces.map(identityOf),
    traces.map((trace) => trace.growing),
    ready && !obstacle && load,
  );
  const behind = traces.some((trace) => trace.growing) && answer.data !== undefined && answer.data.events < events;
  const controls = behind ? (
    <button onClick={answer.retry}>Look again</button>
  ) : (
    <span class="note">whatever the zoom and the filters</span>
  );
  return { answer: ready ? answer : { loading: true }, obstacle, controls };
}

export function ReportingPanel<T>({
  title,
  of,
  children,
}: {
  title: string;
  of: Reporting<T>;
  children: (data: T) => ComponentChildren;
}): JSX.Element {
  if (of.obstacle) return <Notice title={title}>{of.obstacle}</Notice>;
  return (
    <Panel title={title} answer={of.answer} controls={of.controls}>
      {children}
    </Panel>
  );
}

export function Verdict({ report }: { report: Reporting<Report> }): JSX.Element {
  return (
    <ReportingPanel title="Verdict" of={report}>
      {({ events, verdict, time_verdict }) => (
        <>
          <p class="verdict">
            {events > 0 ? visible(verdict.join(" ")) : "There are no events, so nothing was checked."}
          </p>
          {events > 0 && time_verdict && <p class="note">{time_verdict}</p>}
        </>
      )}
    </ReportingPanel>
  );
}

function FindingList({ report, lines }: { report: Report; lines?: Record<string, string> }): JSX.Element {
  const { events, findings, accepted, withheld, blind_spots } = report;
  const cards = (some: Finding[]): JSX.Element[] =>
    some.map((finding, index) => <FindingCard key={index} finding={finding} lines={lines} />);
  // A long list would push the charts out of sight.
  const shown = lines ? findings.length : 3;
  const rest = findings.slice(shown);
  const isSure = events > 0 && withheld.length === 0;
  return (
    <>
      {findings.length === 0 &&
        (isSure ? <p class="clean">Nothing was found to be wrong.</p> : <p>None, which proves nothing here.</p>)}
      {cards(findings.slice(0, shown))}
      {rest.length > 0 && (
        <Fold name="findings" summary={`${rest.length} more: ${[...new Set(rest.map((each) => each.id))].join(", ")}`}>
          {cards(rest)}
        </Fold>
      )}
      {accepted.length > 0 && (
        <Fold name="accepted" summary={`${accepted.length} accepted`}>
          {cards(accepted)}
        </Fold>
      )}
      {blind_spots.map((spot) => (
        <p key={spot} class="note">
          {visible(spot)}
        </p>
      ))}
    </>
  );
}

/** The verdict shows what keeps a report from coming. */
export function Findings({
  report,
  lines,
}: {
  report: Reporting<Report>;
  lines?: Record<string, string>;
}): JSX.Element | null {
  if (report.answer.data === undefined) return null;
  return (
    <Panel title="Findings" answer={report.answer}>
      {(data) => <FindingList report={data} lines={lines} />}
    </Panel>
  );
}
