// A device's load over time: whose traffic it carried, and how many requests it held.
import type { JSX } from "preact";
import { linearAxis } from "../charts/axes";
import { coloursFor, grey, maxColours } from "../charts/colours";
import { Plot } from "../charts/Plot";
import { bucketIn, during, SeriesChart } from "../charts/SeriesChart";
import type { Shape } from "../charts/shapes";
import { visible } from "../format";
import type { Devices as Loads } from "../model";
import { useQuestion } from "../questions";
import { bucketFor, useView } from "../view";
import { Choice } from "./controls";
import { Panel } from "./Panel";

/** The server adds up to three for the rest. */
const maxNamedUsers = maxColours - 3;

function Load({ loads, name }: { loads: Loads; name?: string }): JSX.Element {
  const { selection } = useView();
  const { users = [], queue_ns = [] } = loads.devices.find((each) => each.name === name) ?? {};
  const bucket = loads.bucket_ns;
  const startOf = (index: number): number => loads.from + index * bucket;
  const colours = coloursFor(users.map((user) => JSON.stringify([["thread"], [user.name]])));
  const series = users.map((user, at) => ({
    name: visible(user.name),
    colour: colours[at] ?? grey,
    points: new Map(user.bytes.map((bytes, index) => [startOf(index), bytes])),
  }));
  const queue = queue_ns.flatMap((ns, index): Shape[] => {
    const from = startOf(index);
    const seen = bucketIn(selection, from, bucket);
    const high = ns / (seen.to - seen.from);
    const tip = (): string => `requests queued: ${high.toFixed(2)}\n${during(bucketIn(selection, from, bucket))}`;
    return high > 0 ? [{ from, to: from + bucket * 0.88, low: 0, high, colour: grey, tip }] : [];
  });
  const axis = linearAxis("queue", "count", Math.max(0, ...queue.map((shape) => shape.high)));
  return (
    <>
      <SeriesChart series={series} metric="bytes" bucket={bucket} height={180} />
      <Plot label="requests queued over time" range={selection} axis={axis} shapes={queue} height={130} />
    </>
  );
}

export function Devices(): JSX.Element {
  const { address, selection } = useView();
  const query = { from: selection.from, to: selection.to, bucket_ns: bucketFor(selection), limit: maxNamedUsers };
  const answer = useQuestion("devices", query, (ask) => ask<Loads>("devices", query));
  const names = answer.data?.devices.map((device) => device.name) ?? [];
  const name = names.find((each) => each === address.text("device")) ?? names[0];
  const controls = name !== undefined && (
    <>
      <span class="note">all of its traffic, whatever the filters</span>
      <Choice label="device" name="device" value={name} options={names} text={visible} />
    </>
  );
  return (
    <Panel
      title="Device load"
      answer={answer}
      controls={controls}
      empty={() => name === undefined && "No device was sampled in this time."}
    >
      {(loads) => <Load loads={loads} name={name} />}
    </Panel>
  );
}
