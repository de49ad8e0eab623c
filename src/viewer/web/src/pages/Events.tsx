// The events themselves, a page at a time, with what they add up to.
import type { JSX } from "preact";
import { go } from "../address";
import { count, duration, moment, visible } from "../format";
import type { TracedEvent } from "../model";
import { Choice, Value } from "../parts/controls";
import { EventDetails } from "../parts/EventDetails";
import { Sums } from "../parts/Facts";
import { Panel } from "../parts/Panel";
import { useEvents, useTable } from "../questions";
import { nothingIn, useView } from "../view";
import { partsOf, running } from "../waits";

const pageSize = 200;
const headings = ["time", "process", "thread", "call", "result", "file", "tag", "offset", "latency", "longest wait"];
const figures = ["result", "offset", "latency"];

function EventRow({ event }: { event: TracedEvent }): JSX.Element {
  const { address } = useView();
  const { event: call, process, file, error, dio } = event.document;
  const open = address.number("event") === call.sequence;
  const toggle = address.with({ event: open ? undefined : call.sequence });
  const [wait] = partsOf(call.duration, dio.wait).find(([reason]) => reason !== running) ?? [];
  const click = ({ target }: MouseEvent): void => {
    if (target instanceof Element && !target.closest("a")) go(toggle);
  };
  return (
    <>
      <tr class={open ? "event open" : "event"} onClick={click}>
        <td>
          <a href={toggle} aria-expanded={open} title="Its explanation, stack and fields">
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
            dio.ret?.toString()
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
        <td class="figure" data-label="offset">
          {dio.offset !== undefined && count(dio.offset)}
        </td>
        <td class="figure">{call.duration !== undefined && duration(call.duration)}</td>
        <td>{wait !== undefined && <a href={address.with({ waited: wait })}>{wait}</a>}</td>
      </tr>
      {open && (
        <tr class="details">
          <td colSpan={headings.length}>
            <EventDetails event={event} />
          </td>
        </tr>
      )}
    </>
  );
}

export function Events(): JSX.Element {
  const view = useView();
  const { address, selection, trace } = view;
  const order = address.choice("order", ["time", "latency"]);
  // The cursors of the pages before this one, so that there is a way back.
  const cursors = address.text("after").split(",").filter(Boolean);
  const answer = useEvents({ selection, order, after: cursors.at(-1), limit: pageSize });
  const sums = useTable(trace.rollups_only ? undefined : { selection, percentiles: true, waits: true });
  const total = sums.data?.total;
  const next = answer.data?.next;
  const first = cursors.length * pageSize;
  const paged = cursors.length > 0 || next !== undefined;
  const pager = (
    <span class="links">
      {total && paged && (
        <span class="note">
          {count(first + 1)} to {count(first + (answer.data?.events.length ?? 0))} of {count(total.count ?? 0)}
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
      answer={{ ...answer, loading: answer.loading || sums.loading }}
      controls={
        <>
          {pager}
          {sort}
        </>
      }
      empty={(page) => page.events.length === 0 && nothingIn(view)}
    >
      {(page) => (
        <div class="scroll">
          {total && <Sums total={total} />}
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
          {paged && <p>{pager}</p>}
        </div>
      )}
    </Panel>
  );
}
