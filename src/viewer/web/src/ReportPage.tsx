// The page of `report --html`, which holds all that it shows.
import type { JSX } from "preact";
import { Address } from "./address";
import { given } from "./api";
import type { ReportContents } from "./model";
import { Glance } from "./pages/Overview";
import { Gaps } from "./parts/Facts";
import { useDark } from "./theme";
import { ViewContext } from "./view";

const nowhere = new Address("");

export function ReportPage({ contents }: { contents: ReportContents }): JSX.Element {
  const { trace, report, evidence, activity, files, threads, calls } = contents;
  const view = {
    address: nowhere,
    trace,
    list: { remote: false, traces: [] },
    selection: { from: trace.from, to: trace.to },
    dark: useDark(""),
    live: false,
  };
  return (
    <ViewContext.Provider value={view}>
      <main>
        <Gaps trace={trace} />
        <Glance
          answers={{ activity: given(activity), files: given(files), threads: given(threads), calls: given(calls) }}
          report={{ answer: given(report) }}
          lines={evidence}
        />
      </main>
    </ViewContext.Provider>
  );
}
