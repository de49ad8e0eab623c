// What only a backend can be: empty, without events, or too large to fetch unasked.
import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { serve, settled } from "../harness.js";
import { choose, click, filter, number, pages, panel, tile, tipsOf, turnTo } from "../page.js";

export function backends(it, fixture) {
  const { at, folder, json, recorded, viewing, visit } = fixture;

  it("says that a backend has no traces, shows the first that comes, and keeps the login from the browser", async () => {
    const { store } = fixture;
    const viewer = await serve(folder, ...store.options);
    await visit(viewer.url, async (page) => {
      assert.match(await panel(page, "Traces").innerText(), /no traces/);
      const answers = [];
      page.on("requestfinished", (request) => answers.push(request.response().then((response) => response.text())));
      await recorded("short");
      store.publish("short");
      await panel(page, "Findings").waitFor();
      await tile(page, "events")
        .getByText(String(json("summary", "short").events), { exact: true })
        .waitFor();
      assert.ok(!(await Promise.all(answers)).join().includes(store.password));
    }).finally(viewer.stop);
  });

  it("shows what rollups hold, and says what they do not", async () => {
    await recorded("slow");
    copyFileSync(at("slow.dio"), at("rolled.dio"));
    fixture.store.publish("rolled", "--es-detail", "rollups");
    await viewing(["rolled", "short"], async (page, viewer, problems) => {
      assert.equal(await number(tile(page, "events")), json("summary", "slow").events);
      assert.match(await panel(page, "Verdict").innerText(), /only rollups/);
      assert.match(await panel(page, "Where the time went").innerText(), /device_read/);
      for (const name of pages) {
        await turnTo(page, name);
        assert.equal(await page.locator("section [role=alert]").count(), 0, name);
        if (name === "Timeline") assert.match(await tipsOf(panel(page, "Device load")), /db_bench/);
        if (name === "Events")
          assert.match(await panel(page, "Events").innerText(), /rollups, which do not hold single events/);
      }
      // The browser reports each refusal.
      problems.splice(0, Infinity, ...problems.filter((problem) => !problem.includes("status of 400")));
    });
  });

  it("finds a trace by host and time", async () => {
    await recorded("slow");
    await viewing(["short", "slow"], async (page) => {
      await click(page, "Find a trace");
      const traces = panel(page, "Traces");
      const { host, start } = json("summary", "slow").trace;
      await choose(page, "host", host);
      await traces.getByRole("link", { name: "slow", exact: true }).waitFor();
      const minute = (hours) => new Date(Date.parse(start) + hours * 3.6e6).toISOString().slice(0, 16);
      for (const [name, hours] of [
        ["since", 2],
        ["until", -2],
      ]) {
        await traces.getByLabel(name).fill(minute(hours));
        await traces.getByText("No trace matches.").waitFor();
        await traces.getByLabel(name).fill(minute(-hours));
        await traces.getByRole("link", { name: "slow", exact: true }).waitFor();
      }
      await click(page, "slow", traces);
      assert.equal(await number(tile(page, "events")), json("summary", "slow").events);
    });
  });

  it("asks before it fetches over 100,000 events, and explains one without", () =>
    viewing(["large"], async (page) => {
      const all = json("summary", "large").events;
      assert.ok(all > 100_000);
      assert.equal(await number(tile(page, "events")), all);
      await panel(page, "Verdict").getByText("Findings need all").waitFor();
      await tile(page, "max latency").getByRole("link").click();
      await settled(page);
      await page.locator("tr.event a").first().click();
      await panel(page, "Explanation").getByText("Cause").waitFor();

      await turnTo(page, "Flame graph");
      assert.match(await panel(page, "Flame graph").innerText(), /Fetch them/);
      await filter(page, "call", "write");
      await page.locator(".flame").getByText("write", { exact: true }).first().waitFor();
      await click(page, "call is write ×");
      await turnTo(page, "Overview");
      await page.getByText("Look for findings").click();
      await page.getByText(json("report", "large").verdict[0]).waitFor();
    }));
}
