// The viewer in Chromium, on real recordings. It needs root.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  truncateSync,
  statSync,
  copyFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { setTimeout } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { build, drag, launch, open, record, root, run, serve, settled, tracer } from "./harness.js";

const pages = ["Overview", "Timeline", "Files", "Events", "io_uring", "Compare", "Explore"];
const hostile = "<img src=x onerror=alert(1)><!--<script>";

const panel = (page, name) => page.getByRole("region", { name, exact: true });
const tile = (page, name) => page.locator(".totals div", { has: page.getByText(name, { exact: true }) }).locator("dd");
const number = async (locator) => Number((await locator.innerText()).replaceAll(",", ""));

async function click(page, name, scope = page) {
  await scope.getByRole("link", { name, exact: true }).first().click();
  await settled(page);
}

/** All that a chart says as the pointer sweeps over it. */
async function tipsOf(chart) {
  const area = chart.locator(".u-over");
  await area.scrollIntoViewIfNeeded();
  return area.evaluate(async (over) => {
    const { left, top, width, height } = over.getBoundingClientRect();
    const seen = new Set();
    over.dispatchEvent(new MouseEvent("mouseenter"));
    for (let y = 1; y < height; y += 16) {
      for (let x = 1; x < width; x += 16) {
        over.dispatchEvent(new MouseEvent("mousemove", { clientX: left + x, clientY: top + y }));
        await new Promise((resolve) => queueMicrotask(resolve));
        seen.add(over.closest(".plot").querySelector(".tip")?.textContent);
      }
    }
    over.dispatchEvent(new MouseEvent("mouseleave"));
    return [...seen].join("\n");
  });
}

describe("the viewer", () => {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "dio-test-")));
  const summary = (...words) => JSON.parse(run(folder, [tracer, "summary", "--json", ...words]).stdout);
  let browser;

  before(async () => {
    const newInodeNumber = 75; // another process took the old one
    for (const kind of ["faulty", "fixed"]) {
      const command = ["--", join(root, "examples/cases/log-follower"), join(build, "examples/follower"), kind];
      for (let left = 30; record(folder, `${kind}.dio`, command, left ? [0, newInodeNumber] : [0]).status; left--);
    }
    // Small tables, so that flushes and compactions begin at once.
    const job = "--benchmarks=fillrandom,readrandomwriterandom --num=20000 --threads=2 --write_buffer_size=262144";
    record(folder, "rocksdb.dio", ["--", "db_bench", "--db=db", ...job.split(" ")]);
    record(folder, "uring.dio", [
      "--",
      "fio",
      ..."--name=w --ioengine=io_uring --iodepth=8 --rw=write --size=2M".split(" "),
    ]);
    browser = await launch();
  });
  after(async () => {
    await browser?.close();
    rmSync(folder, { recursive: true });
  });

  async function visit(url, body, options) {
    const { page, problems } = await open(browser, url, options);
    await settled(page);
    await body(page, problems);
    assert.deepEqual(problems, []);
    await page.close();
  }

  async function viewing(files, body, options) {
    const viewer = await serve(folder, ...files);
    await visit(viewer.url, (page, problems) => body(page, viewer, problems), options).finally(viewer.stop);
  }

  it("leads from the overview through a finding to the stale read", () =>
    viewing(["faulty.dio"], async (page) => {
      const finding = page.getByRole("article", { name: "stale-offset" });
      assert.match(await finding.innerText(), /app\.log[^]*offset 26[^]*16 bytes were never read/);
      await click(page, "Show the evidence", finding);
      const rows = page.locator("tr.event");
      assert.equal(await rows.count(), 3);
      await rows.last().getByTitle("Every field").click();
      const fields = await page.locator(".details").innerText();
      assert.match(fields, /read\(3<.*app\.log>, 4096, @26\) = 0/);
      assert.match(fields, /dio\.offset\s+26/);

      await click(page, join(folder, "app.log"), rows.last());
      assert.match(await tipsOf(panel(page, "Offsets, life 1")), /write.*= 26/);
      assert.match(await tipsOf(panel(page, "Offsets, life 2")), /read.*@26\) = 0/);
    }));

  it("leads to RocksDB's clients against its compactions, and zooms every page", () =>
    viewing(["rocksdb.dio"], async (page) => {
      const all = summary("rocksdb.dio").events;
      assert.equal(await number(tile(page, "events")), all);
      await click(page, "Timeline");
      await page.getByLabel("show").selectOption("p99 latency");
      await settled(page);
      for (const chart of [panel(page, "p99 latency by thread name"), panel(page, "Bytes by thread name")]) {
        const tips = await tipsOf(chart);
        for (const thread of [/db_bench/, /rocksdb:low/]) assert.match(tips, thread);
      }

      await drag(page, panel(page, "Bytes by thread name"), 0.2, 0.8);
      await page.mouse.up();
      await settled(page);
      await click(page, "rocksdb:low");
      await click(page, "Overview");
      const state = new URLSearchParams(new URL(page.url()).hash.split("?")[1]);
      const range = ["--from", `${state.get("from")}ns`, "--to", `${state.get("to")}ns`];
      const sql = "select count(*) as n from events where thread = 'rocksdb:low'";
      const expected = Number(
        run(folder, [tracer, "query", "--format", "csv", ...range, "rocksdb.dio", sql]).stdout.split("\n")[1],
      );
      assert.ok(expected > 0 && expected < all);
      assert.equal(await number(tile(page, "events")), expected);
      await visit(page.url(), async (bookmark) => assert.equal(await number(tile(bookmark, "events")), expected));
    }));

  it("gives each thread a lane once zoomed in, by keyboard", () =>
    viewing(["rocksdb.dio"], async (page) => {
      await page.keyboard.press("2");
      const threads = panel(page, "Threads");
      await threads.getByText("Drag over a chart").waitFor();
      for (let left = 12; left && (await threads.getByText("Drag over a chart").count()); left--) {
        await page.keyboard.press("+");
        await settled(page);
      }
      // The middle of the trace can be a pause.
      for (let left = 200; left && !(await threads.getByRole("img").count()); left--) {
        await page.keyboard.press((await threads.getByText("No events").count()) ? "]" : "+");
        await settled(page);
      }
      assert.match(await tipsOf(threads), /\d+<.*> \w+\(/);
    }));

  it("draws every page of every trace, in light and dark", async () => {
    record(folder, "empty.dio", ["-e", "none", "--", "true"]);
    const files = ["faulty.dio", "rocksdb.dio", "uring.dio", "empty.dio"];
    await viewing(
      files,
      async (page) => {
        const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
        const dark = await background();
        for (const index of files.keys()) {
          await page.getByLabel("trace", { exact: true }).selectOption({ index });
          for (const name of pages) {
            await click(page, name, page.getByRole("navigation"));
            assert.deepEqual(await page.getByRole("alert").allInnerTexts(), [], `${name} of ${files[index]}`);
          }
          if (index === 1) await click(page, "Light");
        }
        assert.match(await panel(page, "Explore").innerText(), /No events match/);
        assert.notEqual(await background(), dark);
      },
      { colorScheme: "dark" },
    );
  });

  it("counts io_uring requests by mode as the summary does", () =>
    viewing(["uring.dio"], async (page) => {
      await click(page, "io_uring");
      const [kind] = summary("uring.dio").io_uring.kinds;
      const cells = await panel(page, "Requests by opcode and size").locator("tbody td").allInnerTexts();
      assert.match(cells[0], /write/);
      assert.equal(cells[2], String(kind.count));
      for (const [index, mode] of ["inline", "poll", "worker"].entries()) {
        const shown = parseFloat(cells[4 + index]) || 0;
        assert.ok(Math.abs(shown - (100 * (kind[mode]?.count ?? 0)) / kind.count) < 0.1, mode);
      }
    }));

  it("compares the faulty follower with the fixed one", () =>
    viewing(["faulty.dio", "fixed.dio"], async (page) => {
      await click(page, "Compare");
      await panel(page, "Findings in A").getByRole("article", { name: "stale-offset" }).waitFor();
      await panel(page, "Findings in B").getByText("Nothing was found").waitFor();
      const counts = ["faulty.dio", "fixed.dio"].map((file) => summary(file).events.toLocaleString("en-US"));
      const all = await panel(page, "From A to B").locator("tr.sum").innerText();
      for (const count of counts) assert.ok(all.includes(count), all);
    }));

  it("zooms over the longer of two traces that are compared", () => {
    record(folder, "short.dio", ["--", "true"]);
    record(folder, "long.dio", ["--", "sleep", "2"]);
    return viewing(["short.dio", "long.dio"], async (page) => {
      await click(page, "Compare");
      await page.keyboard.press("+");
      await settled(page);
      assert.ok(Number(new URLSearchParams(new URL(page.url()).hash.split("?")[1]).get("to")) > 1e9);
    });
  });

  it("leads from a finding on a directory to its files", () => {
    record(folder, "misses.dio", ["--", "sh", "-c", "for n in $(seq 2000); do test -e plugins/$n; done; true"]);
    return viewing(["misses.dio"], async (page) => {
      await click(page, "Show the files", page.getByRole("article", { name: "failed-lookups" }));
      await page
        .getByRole("link", { name: /plugins\/\d+$/ })
        .first()
        .waitFor();
    });
  });

  it("filters by a folder that is typed with a final slash", () =>
    viewing(["rocksdb.dio"], async (page) => {
      await page.getByLabel("Filter by").selectOption("file is under");
      await page.getByLabel("Filter value").fill(join(folder, "db/"));
      await page.keyboard.press("Enter");
      await settled(page);
      const sql = `select count(*) from events where path || '/' like '${join(folder, "db")}/%'`;
      const expected = Number(
        run(folder, [tracer, "query", "--format", "csv", "rocksdb.dio", sql]).stdout.split("\n")[1],
      );
      assert.ok(expected > 0);
      assert.equal(await number(tile(page, "events")), expected);
    }));

  it("pages through the events without a gap", () =>
    viewing(["faulty.dio"], async (page) => {
      await click(page, "Events");
      let rows = await page.locator("tr.event").count();
      while (await page.getByRole("link", { name: "Next" }).count()) {
        await click(page, "Next");
        rows += await page.locator("tr.event").count();
      }
      assert.equal(rows, summary("faulty.dio").events);
    }));

  it("keeps hostile names as text, in the pages, the CSV and the HTML report", async () => {
    const script = `printf '=cmd|x;=1' >/proc/self/comm; mkdir '<'; echo data >'</script>'; echo data >t; echo old >"$0"; perl -e 'rename "t", shift' "$0"`;
    record(folder, "hostile.dio", ["--", "sh", "-c", script, hostile]);
    await viewing(["hostile.dio"], async (page) => {
      assert.ok((await page.getByRole("article", { name: "unsynced-rename" }).innerText()).includes(hostile));
      await click(page, "Files");
      await click(page, join(folder, hostile));
      assert.equal(await page.getByRole("heading", { level: 1 }).innerText(), join(folder, hostile));
      assert.equal(await page.locator("img").count(), 0);

      await click(page, "Explore");
      await page.getByLabel("by", { exact: true }).selectOption("thread name");
      await page.getByLabel("as", { exact: true }).selectOption("ranking");
      await settled(page);
      const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Download CSV").click()]);
      const [heading, ...rows] = readFileSync(await download.path(), "utf8")
        .trim()
        .split("\r\n");
      assert.match(heading, /^thread,count,/);
      assert.ok(
        rows.some((row) => row.startsWith("'=cmd|x\\x3b=1,")),
        rows.join("\n"),
      );
      assert.equal(
        rows.reduce((sum, row) => sum + Number(row.split(",")[1]), 0),
        summary("hostile.dio").events,
      );
    });

    run(folder, [tracer, "report", "hostile.dio", "--html", "report.html"]);
    await visit(pathToFileURL(join(folder, "report.html")).href, async (page) => {
      const finding = await page.getByRole("article", { name: "unsynced-rename" }).innerText();
      assert.ok(finding.includes(hostile));
      assert.match(finding, /#\d+ .*rename\(/);
      assert.match(await tipsOf(panel(page, "Calls")), /calls: \d+/);
      assert.equal(await page.locator("img, a").count(), 0);
    });
  });

  it("follows a trace that is being recorded", async () => {
    const command = ["record", "-q", "-o", "live.dio", "--", "sh", "-c", "echo >began; read x; echo >later.txt"];
    const recorder = spawn(tracer, command, { cwd: folder });
    try {
      while (!existsSync(join(folder, "began")) && recorder.exitCode === null) await setTimeout(20);
      await viewing(["live.dio"], async (page, viewer, problems) => {
        await page.getByText("● live").waitFor();
        await page.route("**/api/trace?*", (route) => route.abort());
        await page.getByText("Not up to date").waitFor();
        await page.unrouteAll();
        problems.length = 0; // the browser reports the failed request
        await page.getByLabel("Filter value").fill("later.txt");
        await page.keyboard.press("Enter");
        await panel(page, "Top files").getByText("No events match").waitFor();
        recorder.stdin.end("\n");
        await page.getByRole("link", { name: join(folder, "later.txt"), exact: true }).waitFor();
        await page.getByText("● live").waitFor({ state: "detached" });
      });
    } finally {
      recorder.stdin.end();
      if (recorder.exitCode === null) await once(recorder, "exit");
    }
  });

  it("says on every page what a trace lacks, and when the server has gone", async () => {
    copyFileSync(join(folder, "rocksdb.dio"), join(folder, "cut.dio"));
    truncateSync(join(folder, "cut.dio"), statSync(join(folder, "cut.dio")).size >> 1);
    // The tracer is stopped while the command overfills its rings.
    const flood = "kill -STOP $PPID; dd if=/dev/zero of=/dev/null bs=1 count=100000 status=none; kill -CONT $PPID";
    record(folder, "lossy.dio", ["--buffer", "2MiB", "--", "sh", "-c", flood]);
    await viewing(["lossy.dio", "cut.dio"], async (page, viewer, problems) => {
      const lost = summary("lossy.dio").lost.toLocaleString("en-US");
      assert.match(await page.getByRole("alert").innerText(), new RegExp(`^${lost} events lost`));
      await click(page, "Files");
      assert.match(await page.getByRole("alert").innerText(), /ring_full/);
      await page.getByLabel("trace", { exact: true }).selectOption({ index: 1 });
      await page
        .getByRole("alert")
        .getByText(/Damaged|Incomplete/)
        .waitFor();
      await settled(page);

      assert.deepEqual(problems, []);
      await viewer.stop();
      await click(page, "Events");
      assert.match(await panel(page, "Events").innerText(), /Is dio-trace view still running/);
      problems.length = 0; // the browser reports the refused connections
    });
  });

  it("has a flame graph that zooms, and keeps names as text", async () => {
    const callers = join(folder, hostile);
    copyFileSync(join(build, "tests/bin/stack_callers"), callers);
    record(folder, "stacks.dio", [callers, "rhythm", "10"]);
    run(folder, [tracer, "flame", "stacks.dio", "--by", "calls", "-o", "flame.svg"]);
    const graph = await browser.newPage();
    await graph.goto(pathToFileURL(join(folder, "flame.svg")).href);
    const box = (name) => graph.locator("svg.box", { has: graph.getByText(name, { exact: true }) }).first();
    const width = async (name) => Math.round(Number(await box(name).getAttribute("width")));
    assert.equal(await box(hostile.slice(0, 15)).count(), 1);
    const whole = await width("caller_b");
    await box("caller_b").locator("rect").click();
    assert.deepEqual([await width("caller_b"), await box("caller_a").isVisible()], [1180, false]);
    await box("all").locator("rect").click();
    assert.equal(await width("caller_b"), whole);
    await graph.close();
  });
});
