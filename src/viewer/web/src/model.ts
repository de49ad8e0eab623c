// The questions and answers of the server's routes, which docs/viewer.md describes. Times are nanoseconds since the
// trace began, since a number here cannot hold those since the epoch.

export const dimensions = {
  call: "call",
  source: "source",
  category: "category",
  direction: "direction",
  error: "error",
  outcome: "outcome",
  process: "process",
  pid: "pid",
  title: "process title",
  thread: "thread name",
  tid: "thread id",
  container: "container",
  path: "file",
  tag: "file tag",
  type: "file type",
  filesystem: "filesystem",
  mode: "io_uring mode",
  cache: "page cache",
  latency: "latency",
  size: "size",
  request_size: "io_uring request size",
  direct: "direct request",
  async: "IOSQE_ASYNC",
} as const;
export type Dimension = keyof typeof dimensions;

export function isDimension(name: string): name is Dimension {
  return Object.hasOwn(dimensions, name);
}

export interface Condition {
  field: Dimension;
  values: string[];
  not?: boolean;
}

export interface Range {
  from: number;
  to: number;
}

/** Some rows of a grouping. */
export interface Rows {
  group: Dimension[];
  keys: string[][];
}

export interface Selection extends Partial<Range> {
  where?: Condition[];
  path_within?: string;
  path_contains?: string;
  min_latency_ns?: number;
  sequences?: number[];
  /** One of them is enough. */
  file?: Condition[];
  except?: Rows[];
  waited?: string;
  offset_from?: number;
  offset_to?: number;
}

export const sums = [
  "count",
  "errors",
  "faults",
  "bytes",
  "read_bytes",
  "written_bytes",
  "disk_read_bytes",
  "total_ns",
] as const;
export type Metric = (typeof sums)[number] | "max_ns" | "p50_ns" | "p90_ns" | "p99_ns";
/** Nanoseconds by reason. */
export type Waits = Partial<Record<string, number>>;
/** What is absent is 0. */
export type Figures = Partial<Record<Metric | "max_offset", number>> & { waits?: Waits };

export interface Aggregation {
  selection: Selection;
  group?: (Dimension | "offset")[];
  bucket_ns?: number;
  offset_step?: number;
  order?: Metric;
  limit?: number;
  percentiles?: boolean;
  offsets?: boolean;
  first?: boolean;
  waits?: boolean;
  path_depth?: number;
}

export interface Row extends Figures {
  key: string[];
  first?: number;
  series?: (Figures & { from: number })[];
}

export interface Table {
  total: Row;
  rows: Row[];
  more: boolean;
  bucket_ns: number;
  note?: string;
}

/** From trace A to trace B, with the biggest change first. */
export interface Comparison {
  before: Figures;
  after: Figures;
  rows: { name: string; before: Figures; after: Figures }[];
  more: boolean;
  notes: string[];
}

export interface Devices {
  /** The start of the first bucket. */
  from: number;
  bucket_ns: number;
  devices: { name: string; queue_ns: number[]; users: { name: string; bytes: number[] }[] }[];
}

export interface FlameBox {
  name: string;
  kind: "process" | "program" | "runtime" | "unknown" | "call" | "wait";
  frame?: Frame;
  depth: number;
  start: number;
  width: number;
  before: number;
  value: number;
}

export interface Flame {
  /** Each comes before those under it. */
  boxes: FlameBox[];
  stacks: { stored: number; truncated: number; dropped: number };
  notes: string[];
}

export interface PageQuery {
  selection: Selection;
  order?: "time" | "latency";
  after?: string;
  overlapping?: boolean;
  limit: number;
}

/** A program can pass numbers that a `number` would round. */
export type Whole = number | bigint;

/** The fields of an event's document that pages use. */
export interface EventDocument {
  "@timestamp": string;
  event: { action: string; sequence: number; duration?: number };
  error?: { code: string };
  process: { pid: number; name?: string; thread: { id: number; name?: string } };
  file?: { path?: string; type?: string };
  dio: {
    source: string;
    ret?: Whole;
    offset?: Whole;
    file_tag?: string;
    label?: string;
    disk_read_bytes?: number;
    unfinished?: boolean;
    not_run?: boolean;
    wait?: Waits;
    blocker?: { tid: number; name?: string };
    stack?: Frame[];
    stack_weight?: number;
    stack_truncated?: boolean;
    args?: { offset2?: Whole; file2?: { path?: string } };
  };
}

export interface TracedEvent {
  time: number;
  direction: string;
  /** As `show` prints it. */
  line: string;
  document: EventDocument;
}

export interface EventPage {
  events: TracedEvent[];
  next?: string;
}

export interface Explanation {
  facts: { label: string; text: string; events: TracedEvent[] }[];
}

export interface WaitReason {
  name: string;
  /** After "waited 5 ms". */
  phrase: string;
  /** The thread had nothing to do. */
  idle: boolean;
}

export interface Trace extends Range {
  name: string;
  trace: {
    id?: string;
    name?: string;
    host?: string;
    kernel?: string;
    command?: string[];
    targets?: string;
    filter?: string;
    start?: string;
    exit_status?: number;
    stop_reason?: string;
  };
  /** The moment that times count from. */
  origin: string;
  duration_ns: number;
  events: number;
  complete: boolean;
  recording: boolean;
  growing: boolean;
  rollups_only: boolean;
  wait_reasons: WaitReason[];
  damage: string[];
  lost: number;
  losses: { cause: string; count: number; meaning: string; advice: string }[];
  note?: string;
}

export interface TraceList {
  remote: boolean;
  traces: { name: string; host?: string; start?: string; end?: string; events: number; newer?: string }[];
}

export interface Frame {
  function?: string;
  module?: string;
  file?: string;
  line?: number;
  address?: string;
}

export interface Finding {
  id: string;
  severity: "info" | "warning" | "error";
  path: string;
  message: string;
  advice: string;
  caveat?: string;
  evidence: number[];
  bytes_at_risk: number;
  time_ns: number;
  files: number;
  wait?: string;
  directories?: { path: string; time_ns: number }[];
  call_site?: Frame;
  example?: string;
  intervals?: { from: string; to: string }[];
}

export interface Report {
  events: number;
  findings: Finding[];
  accepted: Finding[];
  withheld: string[];
  verdict: string[];
  time_verdict?: string;
  blind_spots: string[];
}

/** What became of trace A's findings in trace B. */
export interface FindingChanges {
  /** Of both. */
  events: number;
  findings: { status: "new" | "remains" | "unverified" | "gone"; doubt?: string; before?: Finding; after?: Finding }[];
}

/** What `report --html` puts into its page. */
export interface ReportContents {
  trace: Trace;
  report: Report;
  /** By sequence. */
  evidence: Record<string, string>;
  /** By direction, with a series, percentiles and waits. */
  activity: Table;
  /** By path, by thread name and by call. */
  files: Table;
  threads: Table;
  calls: Table;
}
