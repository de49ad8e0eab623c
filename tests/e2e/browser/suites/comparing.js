// Two traces at once.
import assert from "node:assert/strict";
import { drag, settled } from "../harness.js";
import { back, choose, click, marksOf, number, panel, pointAt, press, stateOf, sum, tile, turnTo } from "../page.js";

export function comparing(it, fixture) {
  const { json, viewing } = fixture;
  const sidesOf = async (page) =>
    (await page.locator(".side").allInnerTexts()).map((side) => side.replace(/\.dio/, "").replace(/\s+/g, " ").trim());

  it("says what became of each finding, as diff does", () =>
    viewing(["faulty", "fixed", "filtered", "empty"], async (page) => {
      await turnTo(page, "Compare");
      const all = await panel(page, "From A to B").locator("tr.sum").innerText();
      for (const stem of ["faulty", "fixed"])
        assert.ok(all.includes(json("summary", stem).events.toLocaleString("en-US")), all);

      const shown = () =>
        page
          .getByRole("article")
          .evaluateAll((cards) =>
            cards.map((card) => `${card.querySelector(".status").textContent} ${card.ariaLabel}`),
          );
      const expect = async (a, b, stale) => {
        const { findings } = json("diff", a, `${b}.dio`);
        assert.deepEqual(
          await shown(),
          findings.map(({ status, id }) => `${status} ${id}`),
        );
        assert.ok((await shown()).includes(`${stale} stale-offset`));
        assert.equal(await page.locator(".clean").count(), 0);
      };
      for (const [stem, stale] of [
        ["filtered", "unverified"],
        ["empty", "unverified"],
        ["fixed", "gone"],
      ]) {
        await choose(page, "compare with", fixture.store.nameOf(stem));
        await expect("faulty", stem, stale);
      }
      await click(page, "Swap A and B");
      await expect("fixed", "faulty", "new");
    }));

  it("keeps the pair from page to page, also after a click into B", () =>
    viewing(["short", "fixed", "long"], async (page) => {
      await turnTo(page, "Compare");
      await choose(page, "compare with", fixture.store.nameOf("long"));
      await turnTo(page, "Files");
      await turnTo(page, "Compare");
      assert.deepEqual(await sidesOf(page), ["A short", "B long"]);

      const chart = panel(page, "Calls in B");
      const [last] = (await marksOf(chart)).sort((a, b) => b.x - a.x);
      const [, calls] = /calls: (\d+)/.exec(await pointAt(chart, last));
      await press(page);
      assert.equal(stateOf(page).get("trace"), fixture.store.nameOf("long"));
      assert.equal(await sum(page, "calls").innerText(), calls);
      await turnTo(page, "Compare");
      assert.deepEqual(await sidesOf(page), ["A short", "B long"]);
    }));

  it("zooms over the longer of the two, and shows all of the shorter on its own pages", () =>
    viewing(["short", "long"], async (page) => {
      const whole = await page.getByRole("group", { name: "Time range" }).innerText();
      await turnTo(page, "Compare");
      await drag(page, panel(page, "Calls in B"), 0.6, 0.9);
      await page.mouse.up();
      await settled(page);
      assert.ok(Number(stateOf(page).get("from")) > 1e9);
      await turnTo(page, "Overview");
      assert.equal(await page.getByRole("group", { name: "Time range" }).innerText(), whole);
      assert.equal(await number(tile(page, "events")), json("summary", "short").events);
      await back(page);
      assert.match(await panel(page, "Calls in A").innerText(), /No events match/);
    }));

  it("draws the change in a flame graph", () =>
    viewing(["short", "misses"], async (page) => {
      await turnTo(page, "Compare");
      await choose(page, "width", "calls");
      const [a, b] = ["short", "misses"].map((stem) => json("summary", stem).events.toLocaleString("en-US"));
      const box = (name) => page.locator(".flame").getByText(name, { exact: true }).first().getAttribute("title");
      assert.equal(await box("all"), `all: from ${a} to ${b}`);
      assert.match(await box("true"), /^true: from \d+ to 0$/);
      assert.match(await box("sh"), /^sh: from 0 to/);
    }));
}
