// How time in calls divides among the reasons to wait, and running.
import type { Waits } from "./model";

export const running = "running";

/** The parts that are not 0, longest first. */
export function partsOf(time: number | undefined, waits: Waits = {}): [string, number][] {
  const parts = Object.entries(waits).map(([reason, ns = 0]): [string, number] => [reason, Number(ns)]);
  const rest = parts.reduce((left, [, ns]) => left - ns, time ?? 0);
  return [...parts, [running, rest] as [string, number]].filter(([, ns]) => ns > 0).sort(([, a], [, b]) => b - a);
}
