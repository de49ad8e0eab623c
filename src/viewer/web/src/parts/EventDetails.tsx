// One event in full: why it took its time, its stack, and every field.
import type { JSX } from "preact";
import { frame, shellWords, visible } from "../format";
import type { Explanation, TracedEvent } from "../model";
import { useQuestion } from "../questions";
import { rowOf } from "../rows";
import { oneEvent, showing, useView } from "../view";
import { Panel } from "./Panel";
import { WaitTable } from "./Waits";

function leaves(value: unknown, name = ""): [string, string][] {
  if (name === "dio.stack") return [];
  if (Array.isArray(value)) return [[name, shellWords(value.map(String))]];
  if (typeof value !== "object" || value === null) return [[name, value === "" ? "''" : visible(String(value))]];
  return Object.entries(value).flatMap(([key, inner]) => leaves(inner, name ? `${name}.${key}` : key));
}

function Why({ event: { document } }: { event: TracedEvent }): JSX.Element {
  const view = useView();
  const { sequence, duration } = document.event;
  const answer = useQuestion(sequence, undefined, (ask) => ask<Explanation>("explain", { sequence }));
  return (
    <Panel title="Explanation" answer={answer}>
      {({ facts }) => (
        <>
          {document.dio.wait && <WaitTable time={duration} waits={document.dio.wait} />}
          <dl class="facts">
            {facts.map(({ label, text, events }, index) => (
              <div key={index}>
                <dt>{label}</dt>
                <dd>
                  {visible(text)}
                  {events.map(({ line, document: { event } }) => (
                    <pre key={event.sequence}>
                      <a href={oneEvent(view, event.sequence)}>{visible(line)}</a>
                    </pre>
                  ))}
                </dd>
              </div>
            ))}
          </dl>
        </>
      )}
    </Panel>
  );
}

function Stack({ event: { document } }: { event: TracedEvent }): JSX.Element {
  const view = useView();
  const { stack, stack_weight, stack_truncated, source } = document.dio;
  const alike = rowOf(
    {},
    ["call", "source", "thread"],
    [document.event.action, source, document.process.thread.name ?? ""],
  );
  return (
    <Panel
      title="Stack"
      answer={{ data: stack ?? [], loading: false }}
      controls={<a href={showing(view, alike, "flame")}>The code of such calls</a>}
      empty={() => !stack && (stack_weight ? "It was dropped." : "None was taken for this call.")}
    >
      {(frames) => (
        <ol class="stack">
          {frames.map((each, level) => (
            <li key={level} title={visible(frame(each))}>
              <code>{visible(frame({ ...each, module: each.module?.replace(/.*\//s, "") }))}</code>
            </li>
          ))}
          {stack_truncated && <li class="note">truncated</li>}
        </ol>
      )}
    </Panel>
  );
}

export function EventDetails({ event }: { event: TracedEvent }): JSX.Element {
  const view = useView();
  const { sequence, duration = 0 } = event.document.event;
  const around = Math.max(duration, 1e6);
  const near = { from: event.time - around, to: event.time + 2 * around };
  return (
    <>
      <pre>{visible(event.line)}</pre>
      <p class="links">
        <a href={showing(view, { ...near, from: event.time }, "events", { event: sequence, order: undefined })}>
          The events from then on
        </a>
        <a href={showing(view, near, "timeline")}>The threads and devices at that time</a>
      </p>
      <div class="columns">
        <Why event={event} />
        <Stack event={event} />
      </div>
      <dl class="fields">
        {leaves(event.document).map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
    </>
  );
}
