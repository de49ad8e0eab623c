// From a slow moment to the wait, the neighbour and the code.
import assert from "node:assert/strict";
import { drag, settled } from "../harness.js";
import {
  choose,
  click,
  fact,
  field,
  filter,
  jump,
  marksOf,
  panel,
  pointAt,
  press,
  stateOf,
  tipsOf,
  turnTo,
} from "../page.js";

export function causes(it, { count, dio, json, viewing }) {
  const box = (page, name) =>
    page
      .locator(".flame")
      .getByText(name, { exact: typeof name === "string" })
      .first();

  it("opens with the verdict and where the time went", () =>
    viewing(["slow"], async (page) => {
      const titles = await page.getByRole("heading", { level: 2 }).allInnerTexts();
      assert.deepEqual(titles.slice(0, 2), ["Verdict", "Where the time went"]);
      assert.ok((await panel(page, "Verdict").innerText()).includes(json("report", "slow").verdict.join(" ")));
      const shown = await panel(page, "Where the time went").locator("tr td:first-child").allInnerTexts();
      const idle = (reason) => ["peer", "completion"].includes(reason);
      const expected = json("summary", "slow").waits.map((wait) => wait.reason);
      assert.deepEqual(
        shown.filter((reason) => reason !== "running" && !idle(reason)),
        expected.filter((reason) => !idle(reason)),
      );
    }));

  it("leads in two clicks from the overview to a client's stack and the device wait under it", () =>
    viewing(["slow"], async (page) => {
      await click(page, "The code behind device_read");
      await box(page, /DBImpl::GetImpl/).click();
      await settled(page);
      const [client, call, wait] = await Promise.all(
        [/DBImpl::GetImpl/, "pread64", "wait:device_read"].map((name) => box(page, name).boundingBox()),
      );
      assert.ok(client.y < call.y && call.y < wait.y);
      assert.equal(client.width, (await box(page, "all").boundingBox()).width);
      assert.match(await page.locator(".pointed").innerText(), /DBImpl::GetImpl/);
    }));

  it("leads in two clicks from a spike to its wait, its neighbour and its stack", () =>
    viewing(["slow"], async (page) => {
      await filter(page, "thread name", "db_bench");
      await filter(page, "call", "pread64");
      const chart = panel(page, "Latency");
      const [spike] = (await marksOf(chart)).filter((mark) => mark.tip.startsWith("max")).sort((a, b) => a.y - b.y);
      await pointAt(chart, spike);
      await press(page);
      await page.locator("tr.event a").first().click();
      await settled(page);

      const told = dio("explain", "slow.dio", await field(page, "event.sequence").innerText()).replace(/\s+/g, " ");
      for (const label of ["Cause", "Device", "Thread"]) {
        const said = await fact(page, label).first().innerText();
        assert.ok(told.includes(`${label} ${said}`), `${said}\nis not in\n${told}`);
      }
      assert.ok(told.includes((await fact(page, "Usual").innerText()).split(" took")[0]));
      assert.match(await fact(page, "Cause").innerText(), /for the device to read/);
      assert.match(await panel(page, "Stack").innerText(), /rocksdb::/);
    }));

  it("has a flame graph that follows the zoom and the filters, and can be searched", () =>
    viewing(["slow"], async (page) => {
      await turnTo(page, "Timeline");
      await drag(page, panel(page, "Time by wait reason"), 0.3, 0.7);
      await page.mouse.up();
      await filter(page, "call", "pread64");
      await turnTo(page, "Flame graph");
      await choose(page, "width", "calls");
      const range = ["--from", `${stateOf(page).get("from")}ns`, "--to", `${stateOf(page).get("to")}ns`];
      const calls = count("slow", "call = 'pread64'", ...range);
      assert.equal(await box(page, "all").getAttribute("title"), `all: ${calls.toLocaleString("en-US")}, 100%`);

      await page.getByLabel("Search the code").pressSequentially("dbimpl::get");
      const folded = dio("flame", "slow.dio", "--format", "folded", "--by", "calls", "-e", "pread64", ...range).split(
        "\n",
      );
      const matches = folded
        .filter((line) => line.includes("DBImpl::Get"))
        .reduce((all, line) => all + Number(line.split(" ").at(-1)), 0);
      assert.ok(matches > 0);
      await page.getByText(`The matches: ${matches.toLocaleString("en-US")},`).waitFor();
    }));

  it("has waits, the device's users and lanes on the timeline's axis", () =>
    viewing(["slow"], async (page) => {
      await turnTo(page, "Timeline");
      assert.match(await tipsOf(panel(page, "Time by wait reason")), /device_read: /);
      const device = panel(page, "Device load");
      for (const user of [/db_bench\nbytes/, /rocksdb:(low|high)\nbytes/]) assert.match(await tipsOf(device), user);
      assert.match(await tipsOf(device.locator(".plot").last()), /requests queued: /);
      assert.match(await panel(page, "Threads").innerText(), /longest calls[^]*device_read/);
      const axes = await page
        .locator(".u-over")
        .evaluateAll((all) => all.map((each) => `${each.getBoundingClientRect().x} ${each.clientWidth}`));
      assert.equal(axes.length, 7);
      assert.equal(new Set(axes).size, 1);

      for (let left = 12; left && (await page.getByText("longest calls").count()); left--)
        await page.keyboard.press("+").then(() => settled(page));
      assert.equal(await page.getByText("longest calls").count(), 0);
      assert.match(await tipsOf(panel(page, "Threads")), /\d+<.*> \w+\(/);
    }));

  it("has a lane for a wait that began long before the zoom, with a line to its blocker", () =>
    viewing(["flock"], async (page) => {
      await jump(page, "timeline", { from: 12e9, to: 13e9 });
      const lanes = panel(page, "Threads");
      const marks = await marksOf(lanes);
      assert.ok(marks.some(({ tip }) => /^\S+ \d+<flock> flock\(/.test(tip)));
      assert.match(await lanes.locator(".legend").innerText(), /file_lock/);
      await pointAt(
        lanes,
        marks.find(({ tip }) => /^flock \(tid \d+\) held the lock/.test(tip)),
      );
      await press(page);
      assert.match(await fact(page, "Blocker").innerText(), /^flock \(tid \d+\) held the lock\. Meanwhile it made/);
    }));
}
