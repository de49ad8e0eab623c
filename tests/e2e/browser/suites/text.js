// Names and numbers stay exact, distinct and text, also in the single page and on a narrow screen.
import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build, record } from "../harness.js";
import { choose, click, field, jump, pages, panel, tipsOf, turnTo } from "../page.js";
import { hostile } from "../recordings.js";
import { downloadCsv } from "./selecting.js";

export function text(it, fixture) {
  const { at, dio, engine, folder, json, recorded, viewing, visit } = fixture;
  const singlePage = async (stem, body) => {
    await recorded(stem);
    dio("report", `${stem}.dio`, "--html", "report.html");
    await visit(pathToFileURL(at("report.html")).href, body);
  };

  it("keeps hostile names as text, in the pages and the CSV", () =>
    viewing(["hostile"], async (page) => {
      assert.ok((await page.getByRole("article", { name: "unsynced-rename" }).innerText()).includes(hostile));
      await turnTo(page, "Files");
      await click(page, at(hostile));
      assert.equal(await page.getByRole("heading", { level: 1 }).innerText(), at(hostile));
      assert.equal(await page.locator("img").count(), 0);

      await turnTo(page, "Explore");
      await choose(page, "by", "thread name");
      await choose(page, "as", "ranking");
      const { heading, rows, total } = await downloadCsv(page);
      assert.deepEqual(heading.slice(0, 2), ["thread", "count"]);
      assert.ok(
        rows.some((row) => row[0] === "'=cmd|x\\x3b=1"),
        rows.join("\n"),
      );
      assert.equal(total("count"), json("summary", "hostile").events);
    }));

  it("shows large numbers, arguments and names exactly", () =>
    viewing(["odd"], async (page) => {
      const openLast = () => page.locator("tr.event").last().locator("a").first().click();
      await jump(page, "events", { search: "/large", is: "call:pread64" });
      assert.match(await page.locator("tr.event").innerText(), /9,007,199,254,740,993/);
      await openLast();
      for (const name of ["dio.size", "dio.offset"])
        assert.equal(await field(page, name).innerText(), "9007199254740993");

      await jump(page, "events", { is: "call:exec" });
      await openLast();
      assert.equal(await field(page, "process.args").innerText(), "true 'a b' ''");

      await jump(page, "files", { search: "alike/" });
      const names = await page.locator("a.path").allInnerTexts();
      // As the eye would have them.
      const seen = names.map((name) =>
        name
          .normalize("NFKC")
          .replace(/\p{Cf}/gu, "")
          .replace(/\s+/g, " ")
          .trim(),
      );
      assert.equal(new Set(seen).size, 9, seen.join("\n"));
    }));

  it("cuts nothing off in a window of 390 pixels", () =>
    viewing(
      ["uring", "odd"],
      async (page) => {
        const cutOff = () =>
          page.evaluate(() => {
            const beyond = [...document.querySelectorAll("nav a, .filters *, td, dd, .plot")].filter(
              (each) => each.getBoundingClientRect().right > innerWidth,
            );
            const clipped = [...document.querySelectorAll("html, .scroll, td.figure")].filter(
              (each) => each.scrollWidth > each.clientWidth + 1,
            );
            return [...beyond, ...clipped].map((each) => `${each.tagName} ${each.textContent.slice(0, 40)}`);
          });
        for (const name of pages) {
          await turnTo(page, name);
          if (name === "Events")
            await page
              .locator("tr.event a")
              .first()
              .click()
              .then(() => panel(page, "Explanation").getByText("Cause").waitFor());
          assert.deepEqual(await cutOff(), [], name);
          if (name === "io_uring") assert.ok((await page.locator(".shares").first().boundingBox()).width > 300);
        }
      },
      { viewport: { width: 390, height: 800 } },
    ));

  // The rest have no server.
  if (engine) return;

  it("keeps hostile names as text in the single page", () =>
    singlePage("hostile", async (page) => {
      const finding = await page.getByRole("article", { name: "unsynced-rename" }).innerText();
      assert.ok(finding.includes(hostile));
      assert.match(finding, /#\d+ .*rename\(/);
      assert.match(await tipsOf(panel(page, "Calls")), /calls: \d+/);
      assert.equal(await page.locator("img, a, button").count(), 0);
    }));

  it("has the verdict and the waits in the single page", () =>
    singlePage("rare", async (page) => {
      assert.ok((await panel(page, "Verdict").innerText()).includes(json("report", "rare").verdict.join(" ")));
      const waits = panel(page, "Where the time went");
      assert.match(await waits.getByRole("row").first().innerText(), /file_lock/);
      assert.match(await tipsOf(waits), /file_lock: /);
    }));

  it("gives an empty trace's true length in the single page, and no advice that it cannot follow", () =>
    singlePage("empty", async (page) => {
      const { start, end } = json("summary", "empty").trace;
      const [, value, unit] = /for ([\d.]+) (ms|s)/.exec(await page.locator(".subject").innerText());
      assert.ok(Math.abs(value * (unit === "s" ? 1000 : 1) - (Date.parse(end) - Date.parse(start))) < 10);
      assert.doesNotMatch(await page.locator("main").innerText(), /Widen|remove a filter|Nothing was found/);
    }));

  it("has a flame graph in SVG that zooms, and keeps names as text", async () => {
    const callers = join(folder, hostile);
    copyFileSync(join(build, "tests/bin/stack_callers"), callers);
    record(folder, "stacks.dio", [callers, "rhythm", "10"]);
    dio("flame", "stacks.dio", "--by", "calls", "-o", "flame.svg");
    const graph = await fixture.browser.newPage();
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
}
