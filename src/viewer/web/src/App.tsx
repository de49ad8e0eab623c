// The frame around the pages: which trace, which page, and light or dark. It stays while a trace loads or fails.
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { go, settle, span, useAddress, type Address } from "./address";
import { useFollowed, type Answer } from "./api";
import { visible } from "./format";
import { useKeys } from "./keys";
import type { Trace, TraceList } from "./model";
import { Compare, useOtherTrace } from "./pages/Compare";
import { Events } from "./pages/Events";
import { Explore } from "./pages/Explore";
import { Files } from "./pages/Files";
import { Flame } from "./pages/Flame";
import { Overview } from "./pages/Overview";
import { Timeline } from "./pages/Timeline";
import { Traces } from "./pages/Traces";
import { Uring } from "./pages/Uring";
import { Gaps } from "./parts/Facts";
import { FilterBar } from "./parts/FilterBar";
import { Panel } from "./parts/Panel";
import { Staleness } from "./parts/Staleness";
import { useTrace } from "./questions";
import { useDark } from "./theme";
import { useView, ViewContext } from "./view";

const pages = [
  { name: "overview", title: "Overview", Page: Overview },
  { name: "timeline", title: "Timeline", Page: Timeline },
  { name: "files", title: "Files", Page: Files },
  { name: "events", title: "Events", Page: Events },
  { name: "io_uring", title: "io_uring", Page: Uring },
  { name: "compare", title: "Compare", Page: Compare },
  { name: "explore", title: "Explore", Page: Explore },
  { name: "flame", title: "Flame graph", Page: Flame },
] as const;

const pageOf = (address: Address): (typeof pages)[number] =>
  pages.find((page) => page.name === address.page) ?? pages[0];

/** A page's own tab leads back to its start. */
const hrefOf = (address: Address, page: string): string =>
  address.with({ file: undefined, seq: undefined, band: undefined, frame: undefined }, page);

interface BarProps {
  address: Address;
  list?: TraceList;
  name?: string;
  dark: boolean;
  growing: boolean;
}

function Bar({ address, list, name, dark, growing }: BarProps): JSX.Element {
  useKeys((key) => {
    const page = /^\d$/.test(key) ? pages[Number(key) - 1] : undefined;
    return page && hrefOf(address, page.name);
  });
  const names = [...new Set([...(list?.traces.map((each) => each.name) ?? []), ...(name === undefined ? [] : [name])])];
  return (
    <div class="bar">
      <b class="brand">dio-trace</b>
      <nav aria-label="Pages">
        {pages.map((page, index) => (
          <a
            key={page.name}
            href={hrefOf(address, page.name)}
            title={`Key ${index + 1}`}
            aria-current={page === pageOf(address) && address.page !== "traces" ? "page" : undefined}
          >
            {page.title}
          </a>
        ))}
      </nav>
      {growing && (
        <span class="live" role="status">
          ● live
        </span>
      )}
      {names.length > 1 ? (
        <label class="choice">
          trace
          <select
            aria-label="trace"
            value={name}
            onChange={(event) => go(address.afresh(address.opening(event.currentTarget.value)))}
          >
            {names.map((each) => (
              <option key={each} value={each}>
                {visible(each)}
              </option>
            ))}
          </select>
        </label>
      ) : (
        <span class="note">{visible(name ?? "")}</span>
      )}
      {list?.remote && <a href={address.with({}, "traces")}>Find a trace</a>}
      <a class="theme" href={address.with({ theme: dark ? "light" : "dark" })}>
        {dark ? "Light" : "Dark"}
      </a>
    </div>
  );
}

function Contents({ answer }: { answer: Answer<Trace> }): JSX.Element {
  const { address, trace } = useView();
  const { name, Page } = pageOf(address);
  const other = useOtherTrace(name === "compare");
  return (
    <>
      <FilterBar whole={span(trace, other.data)} />
      <main>
        <Staleness of={answer} trace={trace} />
        {other.data && <Staleness of={other} trace={other.data} />}
        <Gaps trace={trace} />
        <Page key={trace.name} other={other} />
      </main>
    </>
  );
}

export function App(): JSX.Element {
  const address = useAddress();
  const dark = useDark(address.text("theme"));
  const list = useFollowed<TraceList>("traces", ({ remote, traces }) => remote && traces.length > 0);
  const name = address.text("trace") || list.data?.traces[0]?.name;
  const trace = useTrace(name, list.data);
  useLayoutEffect(() => {
    document.title = [pageOf(address).title, name && visible(name), "dio-trace"].filter(Boolean).join(" · ");
    // The first of the list can change.
    if (name !== undefined && !address.text("trace")) settle(address.with({ trace: name }));
  }, [address, name]);

  const body = (): ComponentChildren => {
    if (list.data && (name === undefined || address.page === "traces"))
      return (
        <main>
          <Traces address={address} list={list.data} />
        </main>
      );
    if (list.data && trace.data) {
      const view = {
        address,
        dark,
        list: list.data,
        trace: trace.data,
        selection: address.selection(trace.data),
        live: true,
      };
      return (
        <ViewContext.Provider value={view}>
          <Contents answer={trace} />
        </ViewContext.Provider>
      );
    }
    return (
      <main>
        {list.data ? <Panel title={visible(name ?? "")} answer={trace} /> : <Panel title="Traces" answer={list} />}
      </main>
    );
  };
  return (
    <>
      <header class="top">
        <Bar address={address} list={list.data} name={name} dark={dark} growing={trace.data?.growing === true} />
      </header>
      {body()}
    </>
  );
}
