// Asks the server, and keeps a component up to date with the answer.
import { useLayoutEffect, useState } from "preact/hooks";

export interface Answer<T> {
  /** While loading, the answer to the question before. */
  data?: T;
  error?: string;
  loading: boolean;
}

async function ask<T>(route: string, body: string | undefined, signal: AbortSignal): Promise<T> {
  const token = new URLSearchParams(location.search).get("token") ?? "";
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const response = await fetch(`api/${route}`, { method: body ? "POST" : "GET", body, headers, signal }).catch(() => {
    throw new Error("The viewer does not answer. Is dio-trace view still running?");
  });
  if (response.ok) return (await response.json()) as T;
  const refusal = (await response.json().catch(() => ({}))) as { error?: string; hint?: string };
  throw new Error(
    [refusal.error ?? `The viewer answered ${response.status}`, refusal.hint].filter(Boolean).join(". Hint: "),
  );
}

interface Held<T> {
  question: string;
  subject: string;
  data?: T;
  error?: string;
}

/**
 * With no route, nothing is asked. A new `version` asks again. An old answer stands in while the next one loads only if
 * both have the same `subject`, so that no chart draws rows of another shape than it expects.
 */
export function useAnswer<T>(route: string | undefined, body?: object, version: unknown = 0, subject = ""): Answer<T> {
  const text = body && JSON.stringify(body);
  const question = JSON.stringify([route, text, version]);
  const [held, setHeld] = useState<Held<T>>();
  useLayoutEffect(() => {
    if (route === undefined) return;
    const abort = new AbortController();
    const keep = (outcome: Partial<Held<T>>): void => {
      if (!abort.signal.aborted) setHeld({ question, subject, ...outcome });
    };
    ask<T>(route, text, abort.signal).then(
      (data) => keep({ data }),
      (problem: unknown) => keep({ error: problem instanceof Error ? problem.message : String(problem) }),
    );
    return () => abort.abort();
  }, [route, text, question, subject]);

  if (route === undefined) return { loading: false };
  if (held?.question === question) return { data: held.data, error: held.error, loading: false };
  return { data: held?.subject === subject ? held.data : undefined, loading: true };
}

export function both<A, B>(one: Answer<A>, other: Answer<B>): Answer<[A, B]> {
  const data: [A, B] | undefined = one.data && other.data ? [one.data, other.data] : undefined;
  return { data, error: one.error ?? other.error, loading: one.loading || other.loading };
}

export const given = <T>(data: T): Answer<T> => ({ data, loading: false });
