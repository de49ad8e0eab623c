// Times the viewer in Chromium: node bench/viewer.js TRACE [ROUNDS]
import { launch, drag, open, serve, settled, tracer, run } from "../tests/e2e/browser/harness.js";

const [trace, rounds = "5"] = process.argv.slice(2);
if (!trace) {
  console.error("usage: node bench/viewer.js TRACE [ROUNDS]");
  process.exit(2);
}

const times = new Map();
async function timed(name, step) {
  const began = performance.now();
  const result = await step();
  times.set(name, [...(times.get(name) ?? []), performance.now() - began]);
  return result;
}

// The report is left out: it comes at the pace of `report`, and the rest of the page does not wait for it.
const charts = 'section:not([aria-label="Verdict"], [aria-label="Findings"])';
const browser = await launch();
await (await browser.newPage()).close();
for (let round = 0; round < Number(rounds); round++) {
  await timed("summary, for comparison", () => run(".", [tracer, "summary", trace]));
  const { viewer, page, problems } = await timed("from `view` to the overview", async () => {
    const started = await serve(".", trace);
    const opened = await open(browser, started.url);
    await settled(opened.page, charts);
    return { viewer: started, ...opened };
  });
  const zoom = async (name, from, to) => {
    await drag(page, page.locator(".plot").first(), from, to);
    const before = page.url();
    await timed(name, () => page.mouse.up().then(() => settled(page, charts)));
    if (page.url() === before) throw new Error("the drag did not zoom");
  };
  await zoom("zoom the overview to 90%", 0.05, 0.95);
  await page.keyboard.press("2");
  await settled(page, charts);
  await zoom("zoom the timeline to 90% of that", 0.05, 0.95);
  await zoom("zoom the timeline to 10% of that", 0.45, 0.55);
  await page.close();
  await viewer.stop();
  if (problems.length > 0) throw new Error(problems.join("\n"));
}
await browser.close();

for (const [name, samples] of times) {
  const sorted = samples.map(Math.round).sort((a, b) => a - b);
  console.log(
    `${name.padEnd(34)} ${String(sorted[sorted.length >> 1]).padStart(6)} ms  (${sorted[0]} to ${sorted.at(-1)})`,
  );
}
