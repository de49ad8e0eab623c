// Traces that are still being recorded, or are recorded again.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { drag, record, serve, settled, tracer } from "../harness.js";
import { click, filter, marksOf, number, panel, pointAt, stateOf, tile, turnTo } from "../page.js";

export function growing(it, fixture) {
  const { at, engine, folder, json, recorded, viewing, visit } = fixture;

  /** Views `stems` while the script runs as the trace `live`. `body` also gets a function that ends its input. */
  async function whileRecording(live, script, stems, body) {
    const { store } = fixture;
    const command = [
      "record",
      "-q",
      "-o",
      `${live}.dio`,
      "--name",
      live,
      ...store.options,
      "--",
      "sh",
      "-c",
      `echo >${live}.began; ${script}`,
    ];
    const recorder = spawn(tracer, command, { cwd: folder, stdio: ["pipe", "ignore", "inherit"] });
    const ended = once(recorder, "exit");
    try {
      while (!existsSync(at(`${live}.began`)) && recorder.exitCode === null) await setTimeout(20);
      for (const stem of stems.filter((each) => each !== live)) await recorded(stem).then(() => store.publish(stem));
      while (engine && !fixture.dio("list", ...store.options).includes(live)) await setTimeout(100);
      const viewer = await serve(folder, ...stems.map(store.nameOf), ...store.options);
      await visit(viewer.url, (page, problems) => body(page, () => recorder.stdin.end(), problems)).finally(
        viewer.stop,
      );
    } finally {
      recorder.stdin.end();
      await ended;
    }
  }
  const steadily = "while :; do echo >>steady.txt; sleep 0.02; done & read x; kill $!";

  it("follows a trace that is being recorded", () =>
    whileRecording("live", "read x; echo >later.txt", ["live"], async (page, end, problems) => {
      await page.getByText("● live").waitFor();
      await page.route("**/api/trace?*", (route) => route.abort());
      await page.getByText("Not up to date").waitFor();
      await page.unrouteAll();
      await page.getByText("Not up to date").waitFor({ state: "detached" });
      problems.length = 0; // the browser reports the failed request
      await filter(page, "file contains", "later.txt");
      await panel(page, "Top files")
        .getByText(/no events/i)
        .waitFor();
      end();
      await page.getByRole("link", { name: at("later.txt"), exact: true }).waitFor();
      await page.getByText("● live").waitFor({ state: "detached" });
    }));

  it("follows B while it is being recorded", () =>
    whileRecording("second", steadily, ["short", "second"], async (page) => {
      await turnTo(page, "Compare");
      const calls = panel(page, "From A to B").locator("tr.sum td").nth(1);
      const before = await calls.textContent();
      await calls.filter({ hasNotText: before }).waitFor();
    }));

  it("keeps a drag and a tip through a refresh", () =>
    whileRecording("steady", steadily, ["steady"], async (page) => {
      const chart = panel(page, "Calls");
      const refresh = async () => {
        await tile(page, "events")
          .filter({ hasNotText: new RegExp(`^${await tile(page, "events").innerText()}$`) })
          .waitFor();
        await settled(page);
      };
      await chart.locator(".u-over").waitFor();
      await refresh();
      const middle = (await chart.locator(".u-over").boundingBox()).width / 2;
      const [mark] = (await marksOf(chart)).sort(
        (a, b) => Math.abs(a.x - middle) - b.y - (Math.abs(b.x - middle) - a.y),
      );
      await pointAt(chart, mark);
      // Meanwhile the findings above it come and go.
      for (let times = 0; times < 3; times++) {
        await refresh();
        assert.ok(await chart.locator(".tip").isVisible());
      }

      const [, length] = /to ([\d.]+) s/.exec(await page.getByRole("group", { name: "Time range" }).innerText());
      await drag(page, chart, 0.25, 0.5);
      await refresh();
      await page.mouse.up();
      await settled(page);
      // Of the axis as it was when the drag began, which a refresh just before it may have made longer.
      const [from, to] = ["from", "to"].map((end) => stateOf(page).get(end) / 1e9);
      // It starts at a whole second, so before 0, while a backend has only the first rollups.
      const [start, end] = [2 * from - to, 3 * to - 2 * from];
      assert.ok(start > (engine ? -1.1 : -0.1) && start < 0.1 && end > 0.95 * length, `${from} to ${to} of ${length}`);
    }));

  it("holds the chart under the pointer while a panel above it changes, also at the top of the page", () =>
    viewing(["faulty"], async (page) => {
      const [above, chart] = [page.locator("section").first(), panel(page, "Calls").locator(".u-over")];
      const pad = async (pixels) => {
        await above.evaluate((section, more) => (section.style.paddingTop = `${more}px`), pixels);
        await settled(page);
        return Math.round((await chart.boundingBox()).y);
      };
      const top = await pad(100);
      await page.setViewportSize({ width: page.viewportSize().width, height: top + 200 });
      await chart.hover();
      await settled(page);
      assert.equal(await page.evaluate(() => scrollY), 0);
      for (const pixels of [0, 200, 0]) assert.equal(await pad(pixels), top);
      const beforeNextFrame = await chart.evaluate(async (over) => {
        document.querySelector("section").append(Object.assign(new Image(), { style: "display:block;height:400px" }));
        await new Promise((resolve) => queueMicrotask(resolve));
        return over.getBoundingClientRect().y;
      });
      assert.equal(Math.round(beforeNextFrame), top);
      await page.mouse.move(0, 0);
      assert.equal(await above.evaluate((section) => section.style.minHeight), "");
    }));

  it("says when its trace has been recorded again", async () => {
    record(folder, "again.dio", ["--", "true"]);
    const first = json("summary", "again").events;
    await viewing(["again"], async (page, viewer, problems) => {
      await filter(page, "call", "absent", "is not");
      fixture.store.withdraw("again");
      record(folder, "again.dio", ["--", "sh", "-c", "echo >again.txt; ls"]);
      fixture.store.publish("again");
      const second = json("summary", "again").events;
      await page.getByText(engine ? "has replaced" : "has been recorded again").waitFor();
      if (!engine) {
        assert.equal(await number(tile(page, "events")), first);
        await click(page, "Open the new one");
      }
      await settled(page);
      assert.equal(await number(tile(page, "events")), second);
      assert.equal(await page.locator(".chip").count(), 0);
      if (engine) problems.length = 0; // for a moment there was no such trace
    });
  });
}
