// Findings, each with the way to its evidence.
import type { JSX } from "preact";
import { count, duration, elapsed, frame, plural, size, visible } from "../format";
import type { Finding, Report, Trace } from "../model";
import { useReport, useView } from "../view";
import { Panel } from "./Panel";

/** The path of these can be a directory. */
const aboutTrees = ["failed-lookups", "fd-leak", "repeated-lookups", "sync-storm", "time-spent", "uring-punted"];

function harmOf({ files, bytes_at_risk, time_ns }: Finding): string {
  return [
    files > 1 && plural(files, "file"),
    bytes_at_risk && `${size(bytes_at_risk)} at risk`,
    time_ns && `${duration(time_ns)} spent`,
  ]
    .filter(Boolean)
    .join(", ");
}

function Links({ finding, trace }: { finding: Finding; trace: Trace }): JSX.Element {
  const { address } = useView();
  const { evidence, intervals, path, example } = finding;
  const own = { trace: trace.name };
  // A message names its groups by thread, or by a title such as "postgres: checkpointer".
  const split = /\w: /.test(finding.message) ? "title" : "thread";
  const band = intervals?.map(({ from, to }) => `${elapsed(trace.origin, from)}_${elapsed(trace.origin, to)}`);
  return (
    <p class="links">
      {evidence.length > 0 && (
        <a href={address.afresh({ ...own, seq: evidence.map(String) }, "events")}>Show the evidence</a>
      )}
      {band && <a href={address.afresh({ ...own, band, metric: "p99_ns", split }, "timeline")}>Show when</a>}
      {path &&
        (aboutTrees.includes(finding.id) ? (
          <a href={address.afresh({ ...own, under: example ?? path }, "files")}>Show the files</a>
        ) : (
          <a href={address.afresh({ ...own, file: example ?? path }, "files")}>Show the file</a>
        ))}
    </p>
  );
}

function Card({
  finding,
  trace,
  lines,
}: {
  finding: Finding;
  trace: Trace;
  lines?: Record<string, string>;
}): JSX.Element {
  const { severity, id, path, example, message, caveat, advice, evidence } = finding;
  return (
    <article class={`finding ${severity}`} aria-label={id}>
      <h3>
        <span class="badge">{severity}</span> {id} <code>{visible(path)}</code>{" "}
        <span class="harm">{harmOf(finding)}</span>
      </h3>
      <p>
        {example && (
          <>
            The worst is <code>{visible(example)}</code>.{" "}
          </>
        )}
        {visible(message)} {caveat && <em>{visible(caveat)}</em>}
      </p>
      {finding.call_site && (
        <p>
          <b>Code:</b> <code>{visible(frame(finding.call_site))}</code>
        </p>
      )}
      <p class="advice">
        <b>Fix:</b> {visible(advice)}
      </p>
      {lines ? (
        <pre>{evidence.map((sequence) => `#${sequence} ${lines[sequence] ?? ""}`).join("\n")}</pre>
      ) : (
        <Links finding={finding} trace={trace} />
      )}
    </article>
  );
}

export function FindingList({
  report,
  trace,
  lines,
}: {
  report: Report;
  trace: Trace;
  lines?: Record<string, string>;
}): JSX.Element {
  const cards = (findings: Finding[]): JSX.Element[] =>
    findings.map((finding, index) => <Card key={index} finding={finding} trace={trace} lines={lines} />);
  // A long list would push the charts out of sight.
  const shown = lines ? report.findings.length : 3;
  const rest = report.findings.slice(shown);
  return (
    <>
      <p>{visible(report.verdict.join(" "))}</p>
      {report.findings.length === 0 && <p class="clean">Nothing was found to be wrong.</p>}
      {cards(report.findings.slice(0, shown))}
      {rest.length > 0 && (
        <details>
          <summary>
            {rest.length} more: {[...new Set(rest.map((each) => each.id))].join(", ")}
          </summary>
          {cards(rest)}
        </details>
      )}
      {report.accepted.length > 0 && (
        <details>
          <summary>{report.accepted.length} accepted</summary>
          {cards(report.accepted)}
        </details>
      )}
      {report.blind_spots.map((spot) => (
        <p key={spot} class="note">
          {visible(spot)}
        </p>
      ))}
    </>
  );
}

/** Until `ready`, the server is left to the questions that it can answer at once. */
export function Findings({
  trace,
  title = "Findings",
  ready,
}: {
  trace: Trace;
  title?: string;
  ready?: boolean;
}): JSX.Element {
  const { report, wanted, ask } = useReport(trace, ready);
  if (!wanted) {
    return (
      <Panel title={title} answer={{ data: true, loading: false }}>
        {() => (
          <p class="state">
            Findings need all {count(trace.events)} events from the backend.{" "}
            <button onClick={ask}>Look for findings</button>
          </p>
        )}
      </Panel>
    );
  }
  const behind = trace.growing && report.data !== undefined && report.data.events < trace.events;
  const controls = behind ? <button onClick={ask}>Look again</button> : <span class="note">in the whole trace</span>;
  return (
    <Panel title={title} answer={report} controls={controls}>
      {(data) => <FindingList report={data} trace={trace} />}
    </Panel>
  );
}
