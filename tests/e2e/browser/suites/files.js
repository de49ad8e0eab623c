// The list and the tree of files, and one file's page.
import assert from "node:assert/strict";
import { back, choose, click, field, filter, jump, number, panel, sum, tipsOf, turnTo } from "../page.js";

export function files(it, { at, count, folder, viewing }) {
  it("leads from the overview through a finding to the stale read", () =>
    viewing(["faulty"], async (page) => {
      const finding = page.getByRole("article", { name: "stale-offset" });
      assert.match(await finding.innerText(), /app\.log[^]*offset 26[^]*16 bytes were never read/);
      await click(page, "Show the evidence", finding);
      const rows = page.locator("tr.event");
      assert.equal(await rows.count(), 3);
      await rows.last().locator("a").first().click();
      assert.match(await page.locator(".details").innerText(), /read\(3<.*app\.log>, 4096, @26\) = 0/);
      assert.equal(await field(page, "dio.offset").innerText(), "26");

      await click(page, at("app.log"), rows.last());
      assert.match(await tipsOf(panel(page, "Offsets, life 1")), /write.*= 26/);
      assert.match(await tipsOf(panel(page, "Offsets, life 2")), /read.*@26\) = 0/);
    }));

  it("leads from a finding on a directory to its files", () =>
    viewing(["misses"], async (page) => {
      await click(page, "Show the files", page.getByRole("article", { name: "failed-lookups" }));
      await page
        .getByRole("link", { name: /plugins\/\d+$/ })
        .first()
        .waitFor();
    }));

  it("shows a renamed file under all its names, and no other file that had one of them", () =>
    viewing(["odd"], async (page) => {
      await click(page, "Show the file", page.getByRole("article", { name: "unsynced-rename" }));
      assert.match(await tipsOf(panel(page, "Offsets")), /write\(.*temporary/);

      for (const filters of [{}, { is: `path:${at("other-after")}` }, { search: "saved" }]) {
        await jump(page, "files", { file: at("saved"), ...filters });
        await page.getByText(`Also named ${at("temporary")}`).waitFor();
        await click(page, "Its events");
        assert.equal(await sum(page, "written").innerText(), "222 B");
        const rows = await page.locator("tr.event").allInnerTexts();
        assert.equal(rows.filter((row) => /\brename/.test(row)).length, 1);
        assert.ok(rows.every((row) => !row.includes("other-")));
      }
    }));

  it("numbers a path's lives in order of time", () =>
    viewing(["odd"], async (page) => {
      await jump(page, "files", { file: at("reborn") });
      for (const life of [1, 2, 3, 4])
        assert.match(await panel(page, `Offsets, life ${life}`).innerText(), new RegExp(`\\b${life} B written`));
    }));

  it("has a tree whose directories hold all that is below them", () =>
    viewing(["odd"], async (page) => {
      await turnTo(page, "Files");
      await choose(page, "as", "tree");
      const row = (path) =>
        page
          .getByRole("row")
          .filter({ has: page.locator(`a[title="${path}"]`) })
          .first();
      const within = (path) => count("odd", `path || '/' like '${path}/%' or path2 || '/' like '${path}/%'`);
      const calls = (path) => row(path).locator('[data-label="calls"]');
      for (const path of ["/usr", "/usr/lib"]) {
        assert.equal(await number(calls(path)), within(path), path);
        const name = row(path).getByTitle(path, { exact: true });
        if ((await name.getAttribute("aria-expanded")) === "false")
          await click(page, await name.innerText(), row(path));
      }
      await calls("/usr/lib").getByRole("link").click();
      await sum(page, "calls").getByText(within("/usr/lib").toLocaleString("en-US"), { exact: true }).waitFor();
      await back(page);
      await filter(page, "file is under", folder);
      assert.equal(await number(calls(at("alike"))), within(at("alike")));
    }));

  it("shows page faults beside reads and writes", () =>
    viewing(["odd"], async (page) => {
      const faults = count("odd", `source = 'fault' and path = '${at("mapped")}'`);
      assert.ok(faults > 0);
      await jump(page, "files", { search: "/mapped" });
      assert.equal(await number(page.locator('[data-label="page faults"]')), faults);
      await click(page, at("mapped"));
      assert.match(await panel(page, "Offsets").locator(".legend").innerText(), /page fault[^]*read[^]*write/);
    }));
}
