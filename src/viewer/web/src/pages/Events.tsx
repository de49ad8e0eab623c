// The events themselves, a page at a time, with every field of the one that is open.
import type { JSX } from "preact";
import { go } from "../address";
import { count, duration, frame, moment, plural, visible } from "../format";
import type { Frame, TracedEvent } from "../model";
import { Choice, Value } from "../parts/controls";
import { nothingSelected, Panel } from "../parts/Panel";
import { useEvents, useTable, useView } from "../view";

const pageSize = 200;
const headings = ["time", "process", "thread", "call", "result", "file", "tag", "offset", "latency"];
const figures = ["result", "offset", "latency"];

function leaves(value: unknown, name = ""): [string, string][] {
  if (name === "dio.stack") return (value as Frame[]).map((each, level) => [`${name}.${level}`, frame(each)]);
  if (Array.isArray(value)) return [[name, value.join(" ")]];
  if (typeof value !== "object" || value === null) return [[name, String(value)]];
  return Object.entries(value).flatMap(([key, inner]) => leaves(inner, name ? `${name}.${key}` : key));
}

function Details({ event }: { event: TracedEvent }): JSX.Element {
  const { address } = useView();
  const around = Math.max(event.document.event.duration ?? 0, 1e6);
  const near = { from: event.time - around, to: event.time + 2 * around };
  return (
    <tr class="details">
      <td colSpan={headings.length}>
        <pre>{event.line}</pre>
        <dl>
          {leaves(event.document).map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{visible(value)}</dd>
            </div>
          ))}
        </dl>
        <p class="links">
          <a href={address.afresh({ ...near, from: event.time, event: event.document.event.sequence })}>
            The events from then on
          </a>
          <a href={address.afresh(near, "timeline")}>The threads at that time</a>
        </p>
      </td>
    </tr>
  );
}

function EventRow({ event }: { event: TracedEvent }): JSX.Element {
  const { address } = useView();
  const { event: call, process, file, error, dio } = event.document;
  const open = address.number("event") === call.sequence;
  const toggle = address.with({ event: open ? undefined : call.sequence, after: address.text("after") });
  const click = ({ target }: MouseEvent): void => {
    if (target instanceof Element && !target.closest("a")) go(toggle);
  };
  return (
    <>
      <tr class={open ? "event open" : "event"} onClick={click}>
        <td>
          <a href={toggle} aria-expanded={open} title="Every field">
            {moment(event.time, 1000)}
          </a>
        </td>
        <td>
          <Value field="process" value={process.name ?? ""} />
        </td>
        <td>
          <Value field="tid" value={String(process.thread.id)} />
        </td>
        <td>
          {dio.source !== "syscall" && dio.source !== "process" && `${dio.source}:`}
          <Value field="call" value={call.action} />
        </td>
        <td class={error ? "figure failed" : "figure"}>
          {error ? (
            <Value field="error" value={error.code} />
          ) : dio.not_run ? (
            "not run"
          ) : dio.unfinished ? (
            "unfinished"
          ) : call.action === "mmap" ? (
            "mapped"
          ) : (
            dio.ret
          )}
        </td>
        <td class="wide">
          {file?.path ? (
            <Value field="path" value={file.path} href={address.with({ file: file.path }, "files")} />
          ) : (
            <span class="note">{visible(dio.label ?? file?.type ?? "")}</span>
          )}
        </td>
        <td>{dio.file_tag && <Value field="tag" value={dio.file_tag} />}</td>
        <td class="figure">{dio.offset !== undefined && count(dio.offset)}</td>
        <td class="figure">{call.duration !== undefined && duration(call.duration)}</td>
      </tr>
      {open && <Details event={event} />}
    </>
  );
}

export function Events(): JSX.Element {
  const { address, selection: narrowing } = useView();
  const selection = { ...narrowing, sequences: address.list("seq").map(Number).filter(Number.isSafeInteger) };
  const order = address.choice("order", ["time", "latency"]);
  // The cursors of the pages before this one, so that there is a way back.
  const cursors = address.text("after").split(",").filter(Boolean);
  const answer = useEvents({ selection, order, after: cursors.at(-1), limit: pageSize });
  const total = useTable({ selection }).data?.total;
  const next = answer.data?.next;
  const first = cursors.length * pageSize;
  const paged = cursors.length > 0 || next !== undefined;
  const pager = (
    <span class="links">
      {total && (
        <span class="note">
          {paged && `${count(first + 1)} to ${count(first + (answer.data?.events.length ?? 0))} of `}
          {plural(total.count ?? 0, "event")}
        </span>
      )}
      {cursors.length > 0 && <a href={address.with({ after: cursors.slice(0, -1).join() })}>Previous</a>}
      {next !== undefined && !answer.loading && <a href={address.with({ after: [...cursors, next].join() })}>Next</a>}
    </span>
  );
  const sort = (
    <Choice
      label="order"
      name="order"
      value={order}
      options={["time", "latency"]}
      text={(each) => (each === "time" ? "by time" : "slowest first")}
    />
  );
  return (
    <Panel
      title="Events"
      answer={answer}
      controls={
        <>
          {pager}
          {sort}
        </>
      }
      empty={(page) => page.events.length === 0 && nothingSelected}
    >
      {(page) => (
        <div class="scroll">
          <table class="events">
            <thead>
              <tr>
                {headings.map((heading) => (
                  <th key={heading} class={figures.includes(heading) ? "figure" : undefined}>
                    {heading}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {page.events.map((event) => (
                <EventRow key={event.document.event.sequence} event={event} />
              ))}
            </tbody>
          </table>
          {paged && <p onClick={() => scrollTo(0, 0)}>{pager}</p>}
        </div>
      )}
    </Panel>
  );
}
