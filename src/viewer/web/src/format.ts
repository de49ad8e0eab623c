// Numbers, times and traced names as people read them.
import type { Dimension, Frame, Metric, Whole } from "./model";

export type Unit = "count" | "bytes" | "ns";

function threeDigits(value: number): string {
  return String(Number(value.toPrecision(value >= 1000 ? 4 : 3)));
}

function scaled(value: number, base: number, units: string[]): string {
  let index = 0;
  for (; Math.abs(value) >= base && index < units.length - 1; index++) value /= base;
  return threeDigits(value) + (units[index] ?? "");
}

export const count = (value: Whole): string => value.toLocaleString("en-US", { maximumFractionDigits: 0 });
export const compact = (value: number): string => scaled(value, 1000, ["", "k", "M", "G", "T"]);
export const size = (bytes: number): string => scaled(bytes, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB"]);
export const percent = (share: number): string => `${threeDigits(100 * share)}%`;
export const px = (length: number): string => `${length}px`;
export const plural = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export function duration(ns: number): string {
  if (ns >= 7200e9) return `${threeDigits(ns / 3600e9)} h`;
  if (ns >= 600e9) return `${threeDigits(ns / 60e9)} min`;
  return scaled(ns, 1000, [" ns", " µs", " ms", " s"]);
}

export const inUnit: Record<Unit, (value: number) => string> = { count, bytes: size, ns: duration };

/** A moment of the trace, with as many decimals as tell it from one that is `step` away. */
export function moment(ns: number, step: number): string {
  const decimals = Math.min(9, Math.max(0, Math.ceil(-Math.log10(step / 1e9) - 1e-9)));
  return `${(ns / 1e9).toFixed(decimals)} s`;
}

/** Nanoseconds from one of the server's timestamps to another. */
export function elapsed(origin: string, timestamp: string): number {
  const seconds = (text: string): number => Date.parse(`${text.slice(0, 19)}Z`) / 1000;
  const fraction = (text: string): number => Number(text.slice(20, 29));
  return (seconds(timestamp) - seconds(origin)) * 1e9 + fraction(timestamp) - fraction(origin);
}

const spelled = (letter: string): string =>
  [...new TextEncoder().encode(letter)].map((byte) => `\\x${byte.toString(16).padStart(2, "0")}`).join("");

const unseen = /[\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}\u2800]|(?! )\p{Z}|^ | $| (?= )|(?<= ) /gu;

/**
 * Spells out what would make two traced names look alike, or reorder the text around one: characters that are unseen,
 * spaces that a page would drop, and accents that could have been part of their letter.
 */
export function visible(name: string): string {
  return (name === name.normalize() ? name : name.replace(/\p{M}/gu, spelled)).replace(unseen, spelled);
}

/** What stands in place of a name. */
export const placeholders = { none: "(none)", others: "(others)", twice: "(counted for two files)" };

/** No traced name can pass for a placeholder. */
export const distinct = (name: string): string =>
  Object.values(placeholders).includes(name) ? name.replace("(", spelled) : visible(name);

export function describe(field: Dimension, value: string): string {
  if (value === "") return field === "direction" ? "other" : placeholders.none;
  if (field === "latency") return `under ${duration(Number(value))}`;
  if (field === "size") return `up to ${size(Number(value))}`;
  if (field === "request_size" && value === "0") return "no size";
  if (field === "request_size") return Number(value) > 2 ** 24 ? "over 16 MiB" : `up to ${size(Number(value))}`;
  return distinct(value);
}

/** Keeps the end, where paths differ. */
export function shorten(text: string, max: number): string {
  return text.length <= max ? text : `…${text.slice(1 - max)}`;
}

export function shellWords(words: string[]): string {
  const quote = (word: string): string => (/^[\w%+,./:=@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  return words.map((word) => quote(visible(word))).join(" ");
}

export interface MetricInfo {
  label: string;
  unit: Unit;
  /** Parts add up to the whole, so a chart can stack them. */
  additive: boolean;
}

const sum = (label: string, unit: Unit): MetricInfo => ({ label, unit, additive: true });
const latency = (label: string): MetricInfo => ({ label, unit: "ns", additive: false });

export const metrics: Record<Metric, MetricInfo> = {
  count: sum("calls", "count"),
  errors: sum("errors", "count"),
  faults: sum("page faults", "count"),
  bytes: sum("bytes", "bytes"),
  read_bytes: sum("read", "bytes"),
  written_bytes: sum("written", "bytes"),
  disk_read_bytes: sum("read from disk", "bytes"),
  total_ns: sum("time in calls", "ns"),
  p50_ns: latency("p50 latency"),
  p90_ns: latency("p90 latency"),
  p99_ns: latency("p99 latency"),
  max_ns: latency("max latency"),
};

export const figure = (metric: Metric, value: number | undefined): string =>
  value ? inUnit[metrics[metric].unit](value) : "–";

export const needsPercentiles = (metric: Metric): boolean => /^p\d/.test(metric);

/** "flush (/src/log.c:12)" */
export function frame({ function: name, module, file, line, address }: Frame): string {
  const where = file ? `${file}:${line ?? 0}` : module;
  return `${name ?? address ?? "[unknown]"}${where ? ` (${where})` : ""}`;
}
