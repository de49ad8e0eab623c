// One page serves both as the viewer and, with contents put into it, as a report.
import { render } from "preact";
import "uplot/dist/uPlot.min.css";
import { App } from "./App";
import type { ReportContents } from "./model";
import { keepPlaces } from "./places";
import { ReportPage } from "./ReportPage";
import "./style.css";

const contents = JSON.parse(document.getElementById("snapshot")?.textContent ?? "null") as ReportContents | null;
if (!contents) keepPlaces();
render(
  contents ? <ReportPage contents={contents} /> : <App />,
  document.body.appendChild(document.createElement("div")),
);
