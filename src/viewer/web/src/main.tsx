// One page serves both as the viewer and, with a snapshot put into it, as a report.
import { render } from "preact";
import "uplot/dist/uPlot.min.css";
import { App } from "./App";
import type { Snapshot } from "./model";
import { ReportPage } from "./ReportPage";
import "./style.css";

const snapshot = JSON.parse(document.getElementById("snapshot")?.textContent ?? "null") as Snapshot | null;
render(
  snapshot ? <ReportPage snapshot={snapshot} /> : <App />,
  document.body.appendChild(document.createElement("div")),
);
