// A lane for each thread, with each of its calls from entry to return, in the colour of its longest wait.
import type { JSX } from "preact";
import { shorten, visible } from "../format";
import type { TracedEvent } from "../model";
import { oneEvent, useView } from "../view";
import { partsOf, running } from "../waits";
import { colourOfWait } from "./colours";
import { Legend, type Entry } from "./Legend";
import { Plot } from "./Plot";
import type { Line, Shape } from "./shapes";

const maxLanes = 30;

const reasonOf = ({ document }: TracedEvent): string =>
  partsOf(document.event.duration, document.dio.wait)[0]?.[0] ?? running;

/** By id. A blocker has a lane even if it made no call, and is as busy as those that it held up. */
function threadsOf(events: TracedEvent[]): Map<number, { name: string; busy: number }> {
  const threads = new Map<number, { name: string; busy: number }>();
  for (const { document } of events) {
    const add = (id: number, name = ""): void => {
      threads.set(id, { name, busy: (threads.get(id)?.busy ?? 0) + (document.event.duration ?? 0) });
    };
    add(document.process.thread.id, document.process.thread.name);
    if (document.dio.blocker) add(document.dio.blocker.tid, document.dio.blocker.name);
  }
  return threads;
}

export function Lanes({ events }: { events: TracedEvent[] }): JSX.Element {
  const view = useView();
  const { address, selection } = view;
  const threads = threadsOf(events);
  const shown = [...threads]
    .sort(([, a], [, b]) => b.busy - a.busy)
    .slice(0, maxLanes)
    .sort(([a], [b]) => b - a);
  const lanes = new Map(shown.map(([tid], lane) => [tid, lane]));

  const shapes: Shape[] = [];
  const ends: Shape[] = [];
  const lines: Line[] = [];
  for (const event of events) {
    const { process, event: call, dio } = event.document;
    const lane = lanes.get(process.thread.id);
    if (lane === undefined) continue;
    const href = (): string => oneEvent(view, call.sequence);
    const to = event.time + (call.duration ?? 0);
    const tip = (): string => visible(event.line);
    shapes.push({
      from: event.time,
      to,
      low: lane + 0.15,
      high: lane + 0.85,
      colour: colourOfWait(reasonOf(event)),
      tip,
      href,
    });

    const holder = dio.blocker && lanes.get(dio.blocker.tid);
    if (holder === undefined) continue;
    // Where the wait ended, or as late as can be seen.
    const time = Math.min(to, selection.to - (selection.to - selection.from) / 100);
    const height = holder + 0.5;
    lines.push({
      colour: "",
      points: [
        [time, lane + 0.5],
        [time, height],
      ],
    });
    const blamed = (): string =>
      `${visible(dio.blocker?.name ?? "")} (tid ${dio.blocker?.tid}) held the lock\n${tip()}`;
    ends.push({ from: time, to: time, low: height, high: height, colour: "", minPixels: 7, tip: blamed, href });
  }
  const label = (tick: number): string => {
    const [tid, thread] = shown[Math.floor(tick)] ?? [];
    return `${shorten(visible(thread?.name ?? ""), 13)}\n${tid ?? ""}`;
  };
  const axis = { title: "thread", min: 0, max: shown.length, ticks: shown.map((_, lane) => lane + 0.5), label };
  const entries: Entry[] = [...new Set(events.map(reasonOf))].sort().map((reason) => ({
    name: reason,
    colour: colourOfWait(reason),
    href: reason === running ? undefined : address.with({ waited: reason }),
  }));
  if (lines.length > 0) entries.push({ name: "the blocker, at the end of a line", colour: "inherit" });
  return (
    <>
      <Plot
        label="each thread's calls over time"
        range={selection}
        axis={axis}
        shapes={[...shapes, ...ends]}
        lines={lines}
        height={60 + 32 * shown.length}
      />
      <Legend entries={entries} />
      {threads.size > shown.length && (
        <p class="note">
          These are the busiest {maxLanes} of {threads.size} threads.
        </p>
      )}
    </>
  );
}
