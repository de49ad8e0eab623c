// Where the time in calls went.
import type { JSX } from "preact";
import type { Answer } from "../api";
import { colourOfWait } from "../charts/colours";
import { isIdle, waitedFor, waitSeries } from "../charts/series";
import { SeriesChart } from "../charts/SeriesChart";
import { duration } from "../format";
import type { Table, Waits } from "../model";
import { eventsBehind, nothingIn, showing, useView, type View } from "../view";
import { partsOf, running } from "../waits";
import { Link } from "./controls";
import { TablePanel } from "./Panel";

/** With `links`, it is of the view's selection, and idle waits are left out of the shares. */
export function WaitTable({
  time,
  waits,
  links = false,
}: {
  time?: number;
  waits?: Waits;
  links?: boolean;
}): JSX.Element {
  const view = useView();
  const { address, trace, selection, live } = view;
  const counts = ([reason]: [string, number]): boolean => !links || !isIdle(view, reason);
  const parts = partsOf(time, waits).sort((a, b) => Number(counts(b)) - Number(counts(a)));
  const whole = parts.filter(counts).reduce((sum, [, ns]) => sum + ns, 0);
  const row = (part: [string, number]): JSX.Element => {
    const [reason, ns] = part;
    const phrase = trace.wait_reasons.find((each) => each.name === reason)?.phrase ?? "no wait was measured";
    const calls = waitedFor(selection, reason);
    return (
      <tr key={reason}>
        <td>
          <i class="swatch" style={{ color: colourOfWait(reason) }} />
          <Link
            href={links && reason !== running && address.with({ waited: reason })}
            title="Only the calls with this wait"
          >
            {reason}
          </Link>
        </td>
        <td class="wide note" title={phrase}>
          <span class="value">
            <span>{phrase}</span>
          </span>
        </td>
        <td class="figure ranked" style={{ "--share": counts(part) ? ns / whole : 0 }}>
          {duration(ns)}
        </td>
        <td class="figure">{counts(part) ? `${((100 * ns) / whole).toFixed(1)}%` : <span class="note">idle</span>}</td>
        {links && live && (
          <td>
            <a href={eventsBehind(view, calls, "total_ns")} aria-label={`The calls behind ${reason}`}>
              calls
            </a>
            {" · "}
            <a href={showing(view, calls, "flame")} aria-label={`The code behind ${reason}`}>
              code
            </a>
          </td>
        )}
      </tr>
    );
  };
  return (
    <table class="waits">
      <tbody>{parts.map(row)}</tbody>
    </table>
  );
}

function lackOfWaits({ total }: Table, view: View): string | false {
  if (!total.count) return nothingIn(view);
  return (
    !total.waits &&
    `The calls took ${duration(total.total_ns ?? 0)}, and none has a wait: they stayed on a CPU, or waits were not recorded.`
  );
}

/** The table has waits and a series. */
export function WaitsPanel({
  title,
  answer,
  listed = false,
}: {
  title: string;
  answer: Answer<Table>;
  listed?: boolean;
}): JSX.Element {
  const view = useView();
  const controls = <span class="note">without idle waits, such as for a pipe; a call counts where it began</span>;
  return (
    <TablePanel title={title} answer={answer} controls={controls} empty={(table) => lackOfWaits(table, view)}>
      {({ total, bucket_ns }) => (
        <div class={listed ? "columns" : undefined}>
          {listed && (
            <div>
              <WaitTable time={total.total_ns} waits={total.waits} links />
            </div>
          )}
          <div>
            <SeriesChart
              series={waitSeries(total, view)}
              metric="total_ns"
              bucket={bucket_ns}
              height={listed ? 180 : undefined}
            />
          </div>
        </div>
      )}
    </TablePanel>
  );
}
