// Whatever is clicked in a chart opens exactly the events that it stands for.
import assert from "node:assert/strict";
import { settled } from "../harness.js";
import { back, click, jump, marksOf, number, panel, pointAt, press, sum } from "../page.js";

const units = { B: 1, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, ns: 1, µs: 1e3, ms: 1e6, s: 1e9 };

function valueOf(text) {
  const [digits, unit] = text.replaceAll(",", "").split(" ");
  return digits * (units[unit] ?? 1);
}

const total = (values) => values.reduce((all, value) => all + (value ?? 0), 0);
const timeOf = ({ event, dio }) => (dio.unfinished ? undefined : event.duration);

/** The figure with this label, from the events themselves. */
function figureOf(label, events) {
  const documents = events.map((event) => event.document);
  const timed = documents.filter((each) => timeOf(each) !== undefined);
  const waited = (reason) => total(timed.map(({ dio }) => dio.wait?.[reason]));
  if (label === "calls") return [events.length];
  if (label === "errors") return [documents.filter(({ event }) => event.outcome === "failure").length];
  if (label === "bytes")
    return [total(events.map(({ direction, document }) => (direction && document.dio.ret > 0 ? document.dio.ret : 0)))];
  if (label === "time in calls") return [total(timed.map(timeOf))];
  if (label === "running")
    return [total(timed.map((each) => timeOf(each) - total(Object.values(each.dio.wait ?? {}))))];
  if (!label.endsWith("latency")) return [waited(label)];
  // A backend's percentile can be the one just below in rank.
  const sorted = timed.map(timeOf).sort((a, b) => a - b);
  const rank = Math.ceil(sorted.length * (label.startsWith("max") ? 1 : parseInt(label.slice(1)) / 100));
  return sorted.slice(label.startsWith("max") ? rank - 1 : Math.max(rank - 2, 0), rank);
}

/** Every event of the list that `act` opens, on all of its pages. */
async function opened(page, act) {
  const [request] = await Promise.all([
    page.waitForRequest((each) => each.url().endsWith("/api/events") && each.postDataJSON().limit === 200),
    act(),
  ]);
  await settled(page);
  const events = [];
  for (let after = undefined; events.length === 0 || after;) {
    const body = JSON.stringify({ ...request.postDataJSON(), order: "time", limit: 5000, after });
    const answer = await (
      await fetch(request.url(), { method: "POST", body, headers: { authorization: request.headers().authorization } })
    ).json();
    assert.ok(answer.events.length > 0, body);
    events.push(...answer.events);
    after = answer.next;
  }
  assert.equal(await number(sum(page, "calls")), events.length);
  return events;
}

async function check(page, tip, act) {
  const events = await opened(page, act).catch((cause) => assert.fail(`${tip}\n${page.url()}\n${cause}`));
  const [, label, shown] = /^([\w ]+): ([\d.,]+(?: [\wµ]+)?)(?: \(.*\))?$/m.exec(tip) ?? [];
  if (label === undefined) {
    assert.deepEqual(
      events.map((event) => event.line),
      [tip.split("\n").at(-1)],
    );
  } else {
    assert.equal(await sum(page, label).innerText(), shown, tip);
    const tolerance = shown.includes(" ") ? (/^p\d/.test(label) ? 0.02 : 0.006) : 0;
    const figures = figureOf(label, events);
    assert.ok(
      figures.some((figure) => Math.abs(figure - valueOf(shown)) <= tolerance * figure),
      `${figures} for ${tip}`,
    );
  }
  await back(page);
}

/** Clicks a mark of the first and the last series of each chart, and of its others. Returns how many charts had any. */
async function clickEveryChart(page) {
  let charts = 0;
  for (const chart of await page.locator('section:not([aria-label="Device load"]) .plot').all()) {
    const marks = await marksOf(chart);
    assert.ok(marks.every((mark) => mark.leads));
    const others = marks.find((mark) => mark.tip.startsWith("(others)"));
    for (const mark of new Set([marks[0], marks.at(-1), others].filter(Boolean))) {
      await check(page, await pointAt(chart, mark), () => press(page));
    }
    charts += Math.sign(marks.length);
  }
  return charts;
}

export function marks(it, { at, count, viewing }) {
  it("opens from a mark of every chart the events that add up to it", () =>
    viewing(["slow", "rare"], async (page) => {
      // A zoom and a filter cut through the buckets and the series.
      const narrow = { from: 1_234_567, to: 3_333_333_333, not: "call:close" };
      for (const [name, state, charts] of [
        ["overview", {}, 4],
        ["timeline", { ...narrow, split: "path" }, 5],
        ["compare", {}, 8],
        ["explore", { ...narrow, metric: "total_ns", by: "thread", and: "call" }, 1],
        ["explore", { metric: "p90_ns", by: "call" }, 1],
        ["explore", { metric: "errors", by: "path", chart: "lines" }, 1],
      ]) {
        await jump(page, name, state);
        assert.equal(await clickEveryChart(page), charts, name);
      }
    }));

  it("does so in a file's offsets, one by one and as a grid", () =>
    viewing(["large"], async (page) => {
      await jump(page, "files", { file: at("large.bin") });
      await page.getByText("Each box stands for").waitFor();
      assert.equal(await clickEveryChart(page), 1);
      await jump(page, "files", { file: at("large.bin"), offsets: "0_51200" });
      assert.equal(await page.getByText("Each box stands for").count(), 0);
      assert.equal(await clickEveryChart(page), 1);
    }));

  it("does so under io_uring, and for a legend entry of two fields", () =>
    viewing(["uring"], async (page) => {
      await jump(page, "io_uring", {});
      assert.equal(await clickEveryChart(page), 2);
      for (const share of await page.locator(".shares a").all())
        await check(page, await share.getAttribute("title"), () => share.click());

      await jump(page, "explore", { by: "call", and: "source" });
      await click(page, "read · io_uring", panel(page, "Over time"));
      await page.keyboard.press("4");
      await settled(page);
      assert.equal(await number(sum(page, "calls")), count("uring", "call = 'read' and source = 'io_uring'"));
      assert.ok(count("uring", "call = 'read' and source = 'syscall'") > 0);
    }));
}
