// Asks the server, and keeps a component up to date with the answer.
import { useLayoutEffect, useRef, useState } from "preact/hooks";

export interface Answer<T> {
  /** While loading, the answer to the question before. */
  data?: T;
  error?: string;
  /** The question cannot be answered, so asking again would not help. */
  refused?: boolean;
  loading: boolean;
  retry?: () => void;
}

export type Ask = <T>(route: string, body?: object) => Promise<T>;

class Refusal extends Error {}

/** In an event, an integer that a `number` would round becomes a `bigint`. Its times stay numbers. */
function exact(key: string, value: unknown, context?: { source?: string }): unknown {
  const isRounded = typeof value === "number" && !Number.isSafeInteger(value) && key !== "time" && key !== "duration";
  return isRounded ? BigInt(context?.source ?? value) : value;
}

function askerOf(signal: AbortSignal): Ask {
  const token = new URLSearchParams(location.search).get("token") ?? "";
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  return async <T>(route: string, query?: object) => {
    const request = { method: query ? "POST" : "GET", body: query && JSON.stringify(query), headers, signal };
    const response = await fetch(`api/${route}`, request).catch(() => {
      throw new Error("The viewer does not answer. Is dio-trace view still running?");
    });
    if (response.ok) {
      const text = await response.text();
      return JSON.parse(text, route === "events" && /":-?\d{16}/.test(text) ? exact : undefined) as T;
    }
    const { error, hint } = (await response.json().catch(() => ({}))) as { error?: string; hint?: string };
    const message = [error ?? `The viewer answered ${response.status}`, hint].filter(Boolean).join(". Hint: ");
    throw response.status === 400 ? new Refusal(message) : new Error(message);
  };
}

type Outcome<T> = Pick<Answer<T>, "data" | "error" | "refused">;

function outcomeOf<T>(answer: Promise<T>): Promise<Outcome<T>> {
  return answer.then(
    (data) => ({ data }),
    (problem: unknown) => ({
      error: problem instanceof Error ? problem.message : String(problem),
      refused: problem instanceof Refusal,
    }),
  );
}

/**
 * Loads again whenever `subject` or `details` change, and not at all without `load`. An old answer stands in while the
 * next one loads only if both have the same `subject`, so that no chart draws rows of another shape than it expects.
 */
export function useAnswer<T>(subject: unknown, details: unknown, load: ((ask: Ask) => Promise<T>) | false): Answer<T> {
  const [attempt, setAttempt] = useState(0);
  const about = JSON.stringify(subject);
  const question = load && JSON.stringify([about, details, attempt]);
  const latest = useRef({ about, load });
  latest.current = { about, load };
  const [held, setHeld] = useState<Outcome<T> & { question: string; about: string }>();
  useLayoutEffect(() => {
    const { about, load } = latest.current;
    if (!question || !load) return;
    const abort = new AbortController();
    void outcomeOf(load(askerOf(abort.signal))).then((outcome) => {
      if (!abort.signal.aborted) setHeld({ question, about, ...outcome });
    });
    return () => abort.abort();
  }, [question]);

  if (!question) return { loading: false };
  const retry = (): void => setAttempt(attempt + 1);
  if (held?.question === question) return { ...held, loading: false, retry };
  return { data: held?.about === about ? held.data : undefined, loading: true, retry };
}

const followMs = 2000;
const isBusy = (): boolean => document.hidden || document.querySelector('[aria-busy="true"]') !== null;

/**
 * Asks again and again, less often while `isCalm`, and only once the pages have drawn what there was. When that fails,
 * the last answer stays beside the error.
 */
export function useFollowed<T>(route: string | undefined, isCalm: (data: T) => boolean): Answer<T> {
  const [attempt, setAttempt] = useState(0);
  const [held, setHeld] = useState<Outcome<T> & { route: string; attempt: number }>();
  const calm = useRef(isCalm);
  calm.current = isCalm;
  useLayoutEffect(() => {
    if (route === undefined) return;
    const abort = new AbortController();
    const follow = async (): Promise<void> => {
      while (!abort.signal.aborted) {
        const { data, error } = await outcomeOf(askerOf(abort.signal)<T>(route));
        if (abort.signal.aborted) return;
        setHeld((before) => {
          const next = { route, attempt, data: data ?? (before?.route === route ? before.data : undefined), error };
          return JSON.stringify(next) === JSON.stringify(before) ? before : next;
        });
        const pauseMs = data !== undefined && calm.current(data) ? 5 * followMs : followMs;
        do await new Promise((resolve) => setTimeout(resolve, pauseMs));
        while (isBusy() && !abort.signal.aborted);
      }
    };
    void follow();
    return () => abort.abort();
  }, [route, attempt]);

  const own = held?.route === route ? held : undefined;
  const loading = route !== undefined && own?.attempt !== attempt;
  return { data: own?.data, error: loading ? undefined : own?.error, loading, retry: () => setAttempt(attempt + 1) };
}

export function both<A, B>(one: Answer<A>, other: Answer<B>): Answer<[A, B]> {
  const data: [A, B] | undefined = one.data && other.data ? [one.data, other.data] : undefined;
  const { error, refused } = one.error !== undefined ? one : other;
  const retry = (): void => [one, other].forEach((each) => each.retry?.());
  return { data, error, refused, loading: one.loading || other.loading, retry };
}

export const given = <T>(data: T): Answer<T> => ({ data, loading: false });
