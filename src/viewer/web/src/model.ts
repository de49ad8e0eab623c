// The questions and answers of the server's routes, which docs/viewer.md describes. Times are nanoseconds since the
// trace began, since a number here cannot hold those since the epoch.

export const dimensions = {
  call: "call",
  source: "source",
  category: "category",
  direction: "direction",
  error: "error",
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

export interface Selection extends Partial<Range> {
  where?: Condition[];
  path_within?: string;
  path_contains?: string;
  min_latency_ns?: number;
  sequences?: number[];
}

export type Sum = "count" | "errors" | "bytes" | "read_bytes" | "written_bytes" | "disk_read_bytes" | "total_ns";
export type Order = Sum | "max_ns";
export type Metric = Order | "p50_ns" | "p90_ns" | "p99_ns";
/** What is absent is 0. */
export type Figures = Partial<Record<Metric | "max_offset", number>>;

export interface Aggregation {
  selection: Selection;
  group?: (Dimension | "offset")[];
  bucket_ns?: number;
  offset_step?: number;
  order?: Order;
  limit?: number;
  percentiles?: boolean;
  offsets?: boolean;
}

export interface Row extends Figures {
  key: string[];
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

export interface PageQuery {
  selection: Selection;
  order?: "time" | "latency";
  after?: string;
  limit: number;
}

/** The fields of an event's document that pages use. */
export interface EventDocument {
  "@timestamp": string;
  event: { action: string; sequence: number; duration?: number };
  error?: { code: string };
  process: { pid: number; name?: string; thread: { id: number; name?: string } };
  file?: { path?: string; type?: string };
  dio: {
    source: string;
    ret?: number;
    size?: number;
    offset?: number;
    file_tag?: string;
    label?: string;
    disk_read_bytes?: number;
    unfinished?: boolean;
    not_run?: boolean;
    args?: { offset2?: number };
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

export interface Trace extends Range {
  name: string;
  trace: {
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
  events: number;
  complete: boolean;
  recording: boolean;
  growing: boolean;
  damage: string[];
  lost: number;
  losses: { cause: string; count: number; meaning: string; advice: string }[];
  note?: string;
}

export interface TraceList {
  remote: boolean;
  traces: { name: string; host?: string; start?: string; events: number }[];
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
  call_site?: Frame;
  example?: string;
  intervals?: { from: string; to: string }[];
}

export interface Report {
  events: number;
  findings: Finding[];
  accepted: Finding[];
  verdict: string[];
  blind_spots: string[];
}

/** What `report --html` puts into its page. */
export interface ReportContents {
  trace: Trace;
  report: Report;
  /** By sequence. */
  evidence: Record<string, string>;
  /** By direction, with a series and percentiles. */
  activity: Table;
  /** By path, by thread name and by call. */
  files: Table;
  threads: Table;
  calls: Table;
}
