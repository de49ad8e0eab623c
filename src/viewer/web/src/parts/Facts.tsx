// What a trace is, what it lacks, and its totals.
import type { JSX } from "preact";
import { count, duration, figure, metrics, percent, plural, shellWords, size, visible } from "../format";
import type { Figures, Metric, Trace } from "../model";
import { eventsBehind, useView } from "../view";
import { partsOf } from "../waits";
import { Link } from "./controls";

/** It is on every page, since every figure there is short by as much. */
export function Gaps({ trace }: { trace: Trace }): JSX.Element | null {
  const { lost, losses, events, damage, complete, recording, note } = trace;
  const cutOff = !complete && !recording && damage.length === 0 && !note;
  if (lost === 0 && damage.length === 0 && !cutOff && !note) return null;
  return (
    <div class="gaps" role="alert">
      {lost > 0 && (
        <p>
          <b>{plural(lost, "event")} lost</b> ({percent(lost / (lost + events))} of all). The figures here leave them
          out.
        </p>
      )}
      {losses.map((loss) => (
        <p key={loss.cause}>
          {count(loss.count)} × <code>{loss.cause}</code>: {loss.meaning}. Hint: {loss.advice}.
        </p>
      ))}
      {damage.slice(0, 3).map((part) => (
        <p key={part}>
          <b>Damaged:</b> {visible(part)}
        </p>
      ))}
      {cutOff && (
        <p>
          <b>Incomplete:</b> the recording was cut off before its end.
        </p>
      )}
      {note && <p>{visible(note)}</p>}
    </div>
  );
}

export function Subject({ trace }: { trace: Trace }): JSX.Element {
  const { command, targets, filter, host, kernel, start, exit_status, stop_reason } = trace.trace;
  const facts = [
    host && `on ${host}`,
    kernel && `Linux ${kernel}`,
    start && `${start.slice(0, 10)} ${start.slice(11, 19)} UTC`,
    trace.recording ? "still recording" : `for ${duration(trace.duration_ns)}`,
    exit_status !== undefined && `exit status ${exit_status}`,
    command && targets && `also ${targets}`,
    filter && `filtered by ${filter}`,
    stop_reason && `stopped: ${stop_reason}`,
  ];
  return (
    <div class="subject">
      <h1>
        <code>{command ? shellWords(command) : visible(`record ${targets ?? ""}`.trim())}</code>
      </h1>
      <p>{visible(facts.filter(Boolean).join(" · "))}</p>
    </div>
  );
}

export function Totals({ total }: { total?: Figures }): JSX.Element {
  const view = useView();
  const { trace, selection } = view;
  const tile = (name: string, metric: Metric, text: (value: number) => string): JSX.Element => (
    <div>
      <dt>{name}</dt>
      <dd>
        <Link href={Boolean(total?.[metric]) && !metric.endsWith("bytes") && eventsBehind(view, selection, metric)}>
          {total ? text(total[metric] ?? 0) : "…"}
        </Link>
      </dd>
    </div>
  );
  return (
    <dl class="totals">
      {tile("events", "count", count)}
      <div class={trace.lost > 0 ? "bad" : undefined}>
        <dt>lost</dt>
        <dd>{count(trace.lost)}</dd>
      </div>
      {tile("errors", "errors", count)}
      {tile("read", "read_bytes", size)}
      {tile("read from disk", "disk_read_bytes", size)}
      {tile("written", "written_bytes", size)}
      {tile("p99 latency", "p99_ns", duration)}
      {tile("max latency", "max_ns", duration)}
    </dl>
  );
}

/** All that some events add up to. */
export function Sums({ total }: { total: Figures }): JSX.Element {
  const figures = (Object.keys(metrics) as Metric[])
    .filter((metric) => total[metric])
    .map((metric) => [metrics[metric].label, figure(metric, total[metric])]);
  const waits = partsOf(total.total_ns, total.waits).map(([reason, ns]) => [reason, duration(ns)]);
  return (
    <dl class="sums">
      {[...figures, ...waits].map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
