// Moving among pages and traces loses nothing, and carries nothing along that it should not.
import assert from "node:assert/strict";
import { copyFileSync, statSync, truncateSync } from "node:fs";
import { settled } from "../harness.js";
import { back, choose, click, filter, jump, number, pages, panel, stateOf, tile, turnTo } from "../page.js";

export function navigation(it, fixture) {
  const { at, engine, json, recorded, viewing } = fixture;
  const switchTo = (page, stem) => choose(page, "trace", fixture.store.nameOf(stem));

  it("draws every page of every trace, in light and dark", () => {
    const stems = ["faulty", "rocksdb", "uring", "empty"];
    return viewing(
      stems,
      async (page) => {
        const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
        const dark = await background();
        for (const stem of stems) {
          await switchTo(page, stem);
          for (const name of pages) {
            await turnTo(page, name);
            assert.deepEqual(await page.getByRole("alert").allInnerTexts(), [], `${name} of ${stem}`);
          }
          if (stem === "rocksdb") await click(page, "Light");
        }
        assert.match(await panel(page, "Flame graph").innerText(), /There are no events/);
        assert.notEqual(await background(), dark);
      },
      { colorScheme: "dark" },
    );
  });

  it("takes no shading, zoom or filter from one trace to another", () =>
    viewing(["slow", "fixed"], async (page) => {
      await page.locator("summary").evaluateAll((folds) => folds.forEach((fold) => fold.click()));
      await click(page, "Show when");
      await page.getByText("intervals are shaded").waitFor();
      await page.keyboard.press("+");
      await filter(page, "waited for", "device_read");
      await switchTo(page, "fixed");
      assert.equal(await page.getByText("intervals are shaded").count(), 0);
      assert.deepEqual([...stateOf(page).keys()].sort(), ["metric", "split", "trace"]);
    }));

  it("pages through the events without a gap, and stays on its page in the dark", () =>
    viewing(["faulty"], async (page) => {
      await turnTo(page, "Events");
      const rows = page.locator("tr.event");
      let seen = await rows.count();
      while (await page.getByRole("link", { name: "Next" }).count()) {
        await click(page, "Next");
        seen += await rows.count();
      }
      assert.ok(seen > 400);
      assert.equal(seen, json("summary", "faulty").events);
      const last = await rows.allInnerTexts();
      await click(page, "Dark");
      assert.deepEqual(await rows.allInnerTexts(), last);
    }));

  it("comes Back from a finding's evidence to the same place", () =>
    viewing(
      ["slow"],
      async (page) => {
        await page.locator("summary").first().click();
        const link = page.locator("details").getByRole("link", { name: "Show the evidence" }).last();
        await link.scrollIntoViewIfNeeded();
        const place = await link.boundingBox();
        assert.ok((await page.evaluate(() => scrollY)) > 300);
        await link.click();
        await settled(page);
        assert.equal(await page.evaluate(() => scrollY), 0);
        await back(page);
        assert.deepEqual(await link.boundingBox(), place);
      },
      { viewport: { width: 1360, height: 600 } },
    ));

  it("has its keys after a checkbox, a menu or a filter", () =>
    viewing(["faulty"], async (page) => {
      const current = page.locator("nav [aria-current]");
      const press = async (key, name) => {
        await page.keyboard.press(key);
        await settled(page);
        assert.equal(await current.innerText(), name);
      };
      await page.getByLabel("hide pipes and sockets").check();
      await press("7", "Explore");
      await page.getByLabel("rows").focus();
      await press("5", "io_uring");
      await back(page);
      assert.equal(await page.getByLabel("rows").inputValue(), "10");
      await filter(page, "file contains", "1");
      await press("3", "Files");
      await page.getByLabel("Filter value").focus();
      await press("1", "Files");
    }));

  it("keeps its frame and offers a retry while a trace hangs or fails", () =>
    viewing(["short", "fixed", "faulty"], async (page, viewer, problems) => {
      const choice = page.getByLabel("trace", { exact: true });
      const retry = page.getByRole("button", { name: "Retry" });
      const arrives = (stem) =>
        tile(page, "events").getByText(json("summary", stem).events.toLocaleString("en-US"), { exact: true }).waitFor();
      const resume = await fixture.store.hang(page);
      try {
        await choice.selectOption(fixture.store.nameOf("fixed"));
        await page.getByText("Loading…").waitFor();
        assert.equal(await page.getByRole("navigation").getByRole("link").count(), pages.length);
        await retry.click();
      } finally {
        await resume();
      }
      await retry.evaluateAll((buttons) => buttons[0]?.click());
      await arrives("fixed");

      await page.route("**/api/{trace?*,aggregate}", (route) =>
        route.fulfill({ status: 502, json: { error: "it broke" } }),
      );
      await choice.selectOption(fixture.store.nameOf("faulty"));
      await page.getByRole("alert").getByText("it broke").waitFor();
      assert.equal(await choice.inputValue(), fixture.store.nameOf("faulty"));
      await page.unrouteAll();
      await page.route("**/api/aggregate", (route) => route.fulfill({ status: 502, json: { error: "so did this" } }));
      await panel(page, "Top files").getByText("so did this").waitFor();
      await page.unrouteAll();
      await panel(page, "Calls").getByRole("button", { name: "Retry" }).click();
      await arrives("faulty");
      problems.length = 0; // the browser reports the failed requests
    }));

  it("says on every page what a trace lacks, and when the server has gone", async () => {
    await recorded("rocksdb");
    copyFileSync(at("rocksdb.dio"), at("cut.dio"));
    truncateSync(at("cut.dio"), statSync(at("cut.dio")).size >> 1);
    await viewing(engine ? ["lossy"] : ["lossy", "cut"], async (page, viewer, problems) => {
      const { lost } = json("summary", "lossy");
      assert.equal(await number(tile(page, "lost")), lost);
      assert.match(
        await page.getByRole("alert").innerText(),
        new RegExp(`^${lost.toLocaleString("en-US")} events lost`),
      );
      await jump(page, "files", {});
      assert.match(await page.getByRole("alert").innerText(), /ring_full/);
      if (!engine)
        await switchTo(page, "cut").then(() =>
          page
            .getByRole("alert")
            .getByText(/Damaged|Incomplete/)
            .waitFor(),
        );

      assert.deepEqual(problems, []);
      await viewer.stop();
      await turnTo(page, "Events");
      assert.match(await panel(page, "Events").innerText(), /Is dio-trace view still running/);
      await page.close();
      problems.length = 0; // the browser reports the refused connections
    });
  });
}
