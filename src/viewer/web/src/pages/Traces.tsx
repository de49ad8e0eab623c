// A backend's traces, by host and time.
import type { JSX } from "preact";
import { go, type Address } from "../address";
import { given } from "../api";
import { count, duration, visible } from "../format";
import type { TraceList } from "../model";
import { Panel } from "../parts/Panel";

const maxRows = 500;

/** It needs no trace to be open. Times are UTC, as everywhere on the page. */
export function Traces({ address, list }: { address: Address; list: TraceList }): JSX.Element {
  const timeOf = (name: string): number => Date.parse(`${address.text(name)}Z`);
  const hosts = [...new Set(list.traces.map((each) => each.host ?? ""))].filter(Boolean).sort();
  const host = address.text("host");
  const found = list.traces.filter(
    (each) =>
      (!host || each.host === host) &&
      !(Date.parse(each.end ?? "") < timeOf("since")) &&
      !(Date.parse(each.start ?? "") >= timeOf("until")),
  );
  const time = (name: string): JSX.Element => (
    <label class="choice">
      {name}
      <input
        type="datetime-local"
        aria-label={name}
        defaultValue={address.text(name)}
        onChange={(event) => go(address.with({ [name]: event.currentTarget.value }))}
      />
    </label>
  );
  const controls = (
    <>
      <label class="choice">
        host
        <select
          aria-label="host"
          value={host}
          onChange={(event) => go(address.with({ host: event.currentTarget.value }))}
        >
          <option value="">any</option>
          {hosts.map((each) => (
            <option key={each} value={each}>
              {visible(each)}
            </option>
          ))}
        </select>
      </label>
      {time("since")}
      {time("until")}
      <span class="note">UTC</span>
    </>
  );
  const none =
    list.traces.length === 0 ? "This backend has no traces. Ship one with dio-trace export." : "No trace matches.";
  return (
    <Panel title="Traces" answer={given(found)} controls={controls} empty={() => found.length === 0 && none}>
      {() => (
        <div class="scroll">
          <table>
            <thead>
              <tr>
                <th>trace</th>
                <th>host</th>
                <th>started</th>
                <th class="figure">length</th>
                <th class="figure">events</th>
              </tr>
            </thead>
            <tbody>
              {found.slice(0, maxRows).map(({ name, host = "", start = "", end = start, events }) => (
                <tr key={name}>
                  <td class="wide">
                    <a class="value" href={address.afresh(address.opening(name), "overview")}>
                      <span>{visible(name)}</span>
                    </a>
                  </td>
                  <td>{visible(host)}</td>
                  <td>{start.slice(0, 19).replace("T", " ")}</td>
                  <td class="figure" data-label="length">
                    {duration(1e6 * Math.max(Date.parse(end) - Date.parse(start) || 0, 0))}
                  </td>
                  <td class="figure" data-label="events">
                    {count(events)}
                  </td>
                </tr>
              ))}
            </tbody>
          </table>
          {found.length > maxRows && (
            <p class="note">
              These are the newest {maxRows} of {count(found.length)}.
            </p>
          )}
        </div>
      )}
    </Panel>
  );
}
