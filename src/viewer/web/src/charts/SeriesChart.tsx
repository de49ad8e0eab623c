// A metric over time: stacked bars where the parts add up, and otherwise lines.
import type { JSX } from "preact";
import { overlap } from "../address";
import { compact, duration, inUnit, metrics, moment, size } from "../format";
import type { Metric, Range } from "../model";
import { eventsBehind, useView } from "../view";
import { extent, latencyAxis, linearAxis, type Axis } from "./axes";
import { Legend } from "./Legend";
import { Plot } from "./Plot";
import type { Series } from "./series";
import type { Line, Shape } from "./shapes";

interface Props {
  series: Series[];
  metric: Metric;
  bucket: number;
  /** Lines for a metric that could be stacked. */
  lines?: boolean;
  /** Others that must fit the same axis, so that two charts can be compared. */
  beside?: Series[];
  height?: number;
}

function timesOf({ series, bucket }: Props): number[] {
  const [first, last] = extent(
    series.flatMap((each) => [...each.points.keys()]),
    0,
  );
  return Array.from({ length: Math.round((last - first) / bucket) + 1 }, (_, index) => first + index * bucket);
}

/** A bucket at either end lies partly outside the range. A sliver of one would give a wild rate. */
function perSecond(bucket: number, range: Range, from: number, value: number): number {
  const covered = bucketIn(range, from, bucket);
  return (value * 1e9) / Math.max(covered.to - covered.from, bucket / 4);
}

function axisOf({ series, beside = [], metric, lines, bucket }: Props, range: Range): Axis {
  const { additive, unit, label } = metrics[metric];
  const values = [series, beside].flatMap((some) => {
    if (lines === true || !additive) return some.flatMap((each) => [...each.points]);
    const sums = new Map<number, number>();
    for (const { points } of some) for (const [time, value] of points) sums.set(time, (sums.get(time) ?? 0) + value);
    return [...sums];
  });
  const heights = values.map(([from, value]) => (additive ? perSecond(bucket, range, from, value) : value));
  const [lowest, highest] = extent(heights.filter(Boolean), 1);
  return additive ? linearAxis(label, unit, highest, "/s") : latencyAxis(lowest, highest);
}

/** The part of a bucket that lies within a range. */
export const bucketIn = (range: Range, from: number, bucket: number): Range =>
  overlap(range, { from, to: from + bucket });
export const during = ({ from, to }: Range): string =>
  `in ${duration(to - from)} from ${moment(from, (to - from) / 10)}`;

/** Its range is the view's. */
export function SeriesChart(props: Props): JSX.Element {
  const { series, metric, bucket } = props;
  const { additive, unit, label } = metrics[metric];
  const view = useView();
  const range = view.selection;
  const stacked = additive && props.lines !== true;
  const height = (from: number, value: number): number =>
    additive ? perSecond(bucket, range, from, value) : Math.log10(value);
  const rate = { count: compact, bytes: size, ns: duration }[unit];

  const tops = new Map<number, number>();
  const shapes = series.flatMap(({ name, colour, points, selection, label: own = label }) =>
    [...points]
      .filter(([, value]) => value > 0)
      .map(([from, value]): Shape => {
        const base = stacked ? (tops.get(from) ?? 0) : 0;
        const high = base + height(from, value);
        tops.set(from, high);
        const tip = (): string =>
          (name === own ? "" : `${name}\n`) +
          `${own}: ${inUnit[unit](value)}${additive ? ` (${rate(height(from, value))}/s)` : ""}\n${during(bucketIn(range, from, bucket))}`;
        const href =
          selection && (() => eventsBehind(view, { ...selection, ...bucketIn(range, from, bucket) }, metric));
        const middle = from + bucket / 2;
        return stacked
          ? { from, to: from + bucket * 0.88, low: base, high, colour, tip, href }
          : { from: middle, to: middle, low: high, high, colour, minPixels: 3.5, tip, href };
      }),
  );

  const times = stacked ? [] : timesOf(props);
  const lines = series.map(({ colour, points }): Line => ({
    colour,
    points: times.map((time) => {
      const value = points.get(time) ?? 0;
      return additive || value > 0 ? [time + bucket / 2, height(time, value)] : undefined;
    }),
  }));
  return (
    <>
      <Plot
        label={`${label} over time`}
        range={range}
        axis={axisOf(props, range)}
        shapes={shapes}
        lines={lines}
        height={props.height}
      />
      <Legend entries={series} />
    </>
  );
}
