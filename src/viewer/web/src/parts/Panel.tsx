// A titled box around one answer, which says when that is loading, empty or failed.
import type { ComponentChildren, JSX } from "preact";
import type { Answer } from "../api";
import { visible } from "../format";
import type { Grouped } from "../rows";
import { nothingIn, useView } from "../view";

interface Props<T> {
  title: string;
  answer: Answer<T>;
  controls?: ComponentChildren;
  /** What to say in place of the body, if there is nothing to show. */
  empty?: (data: T) => ComponentChildren;
  children?: (data: T) => ComponentChildren;
}

export function Panel<T>({ title, answer, controls, empty, children }: Props<T>): JSX.Element {
  const { data, error, refused, loading, retry } = answer;
  const body = (): ComponentChildren => {
    if (refused) return <p class="state">{visible(error ?? "")}</p>;
    if (error !== undefined)
      return (
        <p class="state failed" role="alert">
          {visible(error)} {retry && <button onClick={retry}>Retry</button>}
        </p>
      );
    if (data === undefined)
      return (
        <p class="state" role="status">
          Loading…{" "}
          {retry && (
            <button class="late" onClick={retry}>
              Retry
            </button>
          )}
        </p>
      );
    const nothing = empty?.(data);
    return nothing ? <p class="state">{nothing}</p> : children?.(data);
  };
  return (
    <section class="panel" aria-label={title} aria-busy={loading}>
      <header>
        <h2>{title}</h2>
        {controls}
      </header>
      <div class="body">{body()}</div>
    </section>
  );
}

/** A panel that only says something. */
export function Notice({ title, children }: { title: string; children: ComponentChildren }): JSX.Element {
  return <Panel title={title} answer={{ data: true, loading: false }} empty={() => children} />;
}

export function TablePanel({ children, ...props }: Props<Grouped>): JSX.Element {
  const view = useView();
  return (
    <Panel empty={(table) => !table.total.count && nothingIn(view)} {...props}>
      {(table) => (
        <>
          {children?.(table)}
          {table.note && <p class="note">{table.note}</p>}
        </>
      )}
    </Panel>
  );
}
