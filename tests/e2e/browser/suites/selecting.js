// The zoom, the filters, and which rows a ranking has.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { drag, settled } from "../harness.js";
import { choose, click, filter, jump, number, panel, stateOf, sum, tile, tipsOf, turnTo } from "../page.js";

export async function downloadCsv(page) {
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Download CSV").click()]);
  const [heading, ...rows] = readFileSync(await download.path(), "utf8")
    .trim()
    .split("\r\n")
    .map((line) => line.split(","));
  return {
    heading,
    rows,
    total: (column) => rows.reduce((all, row) => all + Number(row.at(heading.indexOf(column) - heading.length)), 0),
  };
}

export function selecting(it, { at, count, dio, json, viewing, visit }) {
  it("leads to RocksDB's clients against its compactions, and zooms every page", () =>
    viewing(["rocksdb"], async (page) => {
      const all = json("summary", "rocksdb").events;
      assert.equal(await number(tile(page, "events")), all);
      await turnTo(page, "Timeline");
      await choose(page, "show", "p99 latency");
      for (const chart of [panel(page, "p99 latency by thread name"), panel(page, "Bytes by thread name")]) {
        const tips = await tipsOf(chart);
        for (const thread of [/db_bench/, /rocksdb:low/]) assert.match(tips, thread);
      }

      await drag(page, panel(page, "Bytes by thread name"), 0.2, 0.8);
      await page.mouse.up();
      await settled(page);
      await click(page, "rocksdb:low");
      await turnTo(page, "Overview");
      const range = ["--from", `${stateOf(page).get("from")}ns`, "--to", `${stateOf(page).get("to")}ns`];
      const expected = count("rocksdb", "thread = 'rocksdb:low'", ...range);
      assert.ok(expected > 0 && expected < all);
      assert.equal(await number(tile(page, "events")), expected);
      await visit(page.url(), async (bookmark) => assert.equal(await number(tile(bookmark, "events")), expected));
    }));

  it("takes any kind of filter after any other, and a folder with a final slash", () =>
    viewing(["rocksdb"], async (page) => {
      const under = `path || '/' like '${at("db")}/%'`;
      for (const [kind, value, where] of [
        ["file is under", at("db/"), under],
        ["call", "write", `${under} and call = 'write'`],
        ["latency at least", "2us", `${under} and call = 'write' and duration_ns >= 2000`],
        ["file contains", ".sst", `${under} and call = 'write' and duration_ns >= 2000 and path like '%.sst%'`],
      ]) {
        await filter(page, kind, value);
        assert.ok(count("rocksdb", where) > 0);
        assert.equal(await number(tile(page, "events")), count("rocksdb", where), kind);
      }
    }));

  it("finds the failed calls that show -Z does, by a checkbox, by 'is not' and by the count", () =>
    viewing(["odd"], async (page) => {
      const failed = dio("show", "-Z", "odd.dio").trim().split("\n").length;
      assert.ok(count("odd", "ret = -512") > 0, "a restart has an error code too");
      await tile(page, "errors").getByRole("link").click();
      await settled(page);
      assert.equal(await number(sum(page, "calls")), failed);
      await page.getByLabel("failed calls only").uncheck();
      await filter(page, "outcome", "failure", "is not");
      assert.equal(await number(sum(page, "calls")), json("summary", "odd").events - failed);
      await click(page, "outcome is not failure ×");
      await page.getByLabel("failed calls only").check();
      await settled(page);
      assert.equal(await number(sum(page, "calls")), failed);

      await jump(page, "explore", { chart: "ranking", metric: "errors" });
      await panel(page, "Ranking")
        .getByRole("row", { name: /^access/ })
        .locator('[data-label="errors"] a')
        .click();
      await settled(page);
      assert.equal(
        await number(sum(page, "calls")),
        dio("show", "-Z", "-e", "access", "odd.dio").trim().split("\n").length,
      );
    }));

  it("chooses rows by the measure that it shows, and keeps the rest as others", () =>
    viewing(["rare"], async (page) => {
      await jump(page, "timeline", { metric: "max_ns", split: "path" });
      const legend = await panel(page, "Max latency by file").locator(".legend li").allInnerTexts();
      assert.match(legend[0], /rare$/);
      assert.equal(legend.at(-1), "(others)");
      for (const metric of ["total_ns", "max_ns", "p99_ns"]) {
        await jump(page, "explore", { metric, by: "path", chart: "ranking" });
        const names = await panel(page, "Ranking").locator("tbody td:first-child").allTextContents();
        assert.equal(
          names.findIndex((name) => name.includes("/rare")),
          metric === "total_ns" ? -1 : 0,
          metric,
        );
        assert.equal(names.at(-1), "(others)");
      }
    }));

  it("writes a CSV whose sums are the trace's, however many groups there are", () =>
    viewing(["odd"], async (page) => {
      for (const state of [{ by: "path", chart: "ranking" }, { by: "call" }, { by: "path", and: "call", rows: "50" }]) {
        await jump(page, "explore", state);
        const { rows, total } = await downloadCsv(page);
        assert.ok(rows.some((row) => row[0] === "(others)"));
        assert.equal(total("count"), json("summary", "odd").events);
        assert.equal(total("errors"), dio("show", "-Z", "odd.dio").trim().split("\n").length);
      }
    }));

  it("counts io_uring requests by mode as the summary does, whichever mode is chosen", () =>
    viewing(["uring"], async (page) => {
      await turnTo(page, "io_uring");
      const { kinds } = json("summary", "uring").io_uring;
      const requests = panel(page, "Requests by opcode and size");
      const shares = () =>
        requests
          .locator("tbody tr")
          .evaluateAll((rows) =>
            rows.map((row) => [...row.cells].slice(4).map((cell) => parseFloat(cell.textContent) || 0)),
          );
      const before = await shares();
      const expected = kinds.map((kind) =>
        ["inline", "poll", "worker"].map((mode) =>
          Number(((100 * (kind[mode]?.count ?? 0)) / kind.count).toPrecision(3)),
        ),
      );
      assert.deepEqual(before.map(String).sort(), expected.map(String).sort());
      assert.ok(before.some(([inline]) => inline > 0) && before.some(([, , worker]) => worker > 0));
      await click(page, "worker", requests.locator(".legend"));
      assert.deepEqual(await shares(), before);
      assert.deepEqual(await panel(page, "Requests by mode").locator(".legend li").allInnerTexts(), ["worker"]);
    }));
}
