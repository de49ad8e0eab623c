// A finding of the view's trace, with the ways to its evidence, its files and its code.
import type { ComponentChildren, JSX } from "preact";
import type { Changes } from "../address";
import { duration, elapsed, frame, plural, size, visible } from "../format";
import type { Finding } from "../model";
import { showing, useView } from "../view";
import { Link } from "./controls";

/** The path of these can be a directory. */
const aboutTrees = ["failed-lookups", "fd-leak", "repeated-lookups", "sync-storm", "time-spent", "uring-punted"];

export function harmOf({ files, bytes_at_risk, time_ns }: Finding): string {
  return [
    files > 1 && plural(files, "file"),
    bytes_at_risk && `${size(bytes_at_risk)} at risk`,
    time_ns && `${duration(time_ns)} spent`,
  ]
    .filter(Boolean)
    .join(", ");
}

function Links({ finding }: { finding: Finding }): JSX.Element {
  const view = useView();
  const { origin } = view.trace;
  const { evidence, intervals, path, example = path, call_site, time_ns, wait } = finding;
  const link = (text: string, page: string, changes: Changes): JSX.Element => (
    <a href={showing(view, {}, page, changes)}>{text}</a>
  );
  // A message names its groups by thread, or by a title such as "postgres: checkpointer".
  const split = /\w: /.test(finding.message) ? "title" : "thread";
  const band = intervals?.map(({ from, to }) => `${elapsed(origin, from)}_${elapsed(origin, to)}`);
  const code = time_ns > 0 ? { under: path, waited: wait } : { width: "calls", find: call_site?.function };
  return (
    <p class="links">
      {evidence.length > 0 && link("Show the evidence", "events", { seq: evidence.map(String) })}
      {band && link("Show when", "timeline", { band, metric: "p99_ns", split })}
      {path &&
        (aboutTrees.includes(finding.id)
          ? link("Show the files", "files", { under: example })
          : link("Show the file", "files", { file: example }))}
      {call_site && link("Show the code", "flame", code)}
    </p>
  );
}

interface Props {
  finding: Finding;
  /** The evidence by sequence, in place of links. */
  lines?: Record<string, string>;
  /** Before its severity. */
  status?: string;
  children?: ComponentChildren;
}

export function FindingCard({ finding, lines, status, children }: Props): JSX.Element {
  const view = useView();
  const { severity, id, path, example, message, caveat, advice, evidence, directories = [], call_site } = finding;
  return (
    <article class={`finding ${severity}`} aria-label={id}>
      <h3>
        {status && <span class={`badge status ${status}`}>{status}</span>} <span class="badge">{severity}</span> {id}{" "}
        <code>{visible(path)}</code> <span class="harm">{harmOf(finding)}</span>
      </h3>
      {children}
      <p>
        {example && (
          <>
            The worst is <code>{visible(example)}</code>.{" "}
          </>
        )}
        {visible(message)} {caveat && <em>{visible(caveat)}</em>}
      </p>
      {directories.map((each) => (
        <p key={each.path}>
          {duration(each.time_ns)} in{" "}
          <Link href={showing(view, { path_within: each.path }, "files")}>
            <code>{visible(each.path)}</code>
          </Link>
        </p>
      ))}
      {call_site && (
        <p>
          <b>Code:</b> <code>{visible(frame(call_site))}</code>
        </p>
      )}
      <p class="advice">
        <b>Fix:</b> {visible(advice)}
      </p>
      {lines ? (
        <pre>{evidence.map((sequence) => `#${sequence} ${visible(lines[sequence] ?? "")}`).join("\n")}</pre>
      ) : (
        <Links finding={finding} />
      )}
    </article>
  );
}
