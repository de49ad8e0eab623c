// Finding things on the viewer's pages, and using them as a person does.
import assert from "node:assert/strict";
import { settled } from "./harness.js";

export const pages = ["Overview", "Timeline", "Files", "Events", "io_uring", "Compare", "Explore", "Flame graph"];

export const panel = (page, name) => page.getByRole("region", { name, exact: true });
const definition = (list) => (page, name) =>
  page.locator(`${list} > div`, { has: page.locator("dt").getByText(name, { exact: true }) }).locator("dd");
export const [tile, sum, field, fact] = [".totals", ".sums", ".fields", ".facts"].map(definition);
export const number = async (locator) => Number((await locator.innerText()).replaceAll(",", ""));
export const stateOf = (page) => new URLSearchParams(new URL(page.url()).hash.split("?")[1]);

export async function click(page, name, scope = page) {
  await scope.getByRole("link", { name, exact: true }).first().click();
  await settled(page);
}

export const turnTo = (page, name) => click(page, name, page.getByRole("navigation"));

export async function choose(page, label, option) {
  await page.getByLabel(label, { exact: true }).selectOption(option);
  await settled(page);
}

export async function filter(page, kind, value, comparison) {
  await page.getByLabel("Filter by").selectOption(kind);
  if (comparison) await page.getByLabel("Comparison").selectOption(comparison);
  await page.getByLabel("Filter value").fill(value);
  await page.keyboard.press("Enter");
  await settled(page);
}

/** Changes the address as a bookmark would. */
export async function jump(page, to, state) {
  const query = new URLSearchParams({ trace: stateOf(page).get("trace"), ...state });
  await page.evaluate((hash) => (location.hash = hash), `#/${to}?${query}`);
  await settled(page);
}

export async function back(page) {
  await page.goBack();
  await settled(page);
}

/** What a chart says as the pointer sweeps over it: each tip, where it was, and whether it can be clicked. */
export async function marksOf(chart) {
  const area = chart.locator(".u-over").first();
  await area.scrollIntoViewIfNeeded();
  return area.evaluate(async (over) => {
    const { left, top, width, height } = over.getBoundingClientRect();
    const seen = new Map();
    over.dispatchEvent(new MouseEvent("mouseenter"));
    for (let y = 1; y < height; y += 8) {
      for (let x = 1; x < width; x += 12) {
        over.dispatchEvent(new MouseEvent("mousemove", { clientX: left + x, clientY: top + y }));
        await new Promise((resolve) => queueMicrotask(resolve));
        const tip = over.closest(".plot").querySelector(".tip")?.textContent;
        if (tip) seen.set(tip, { tip, x, y, leads: over.style.cursor === "pointer" });
      }
    }
    over.dispatchEvent(new MouseEvent("mouseleave"));
    return [...seen.values()];
  });
}

export const tipsOf = async (chart) => (await marksOf(chart)).map((mark) => mark.tip).join("\n");

const pointers = new WeakMap();

/** Moves the real pointer there, and returns the tip that it finds. */
export async function pointAt(chart, { x, y }) {
  const [area, tip] = [chart.locator(".u-over").first(), chart.locator(".tip")];
  await area.hover({ position: { x, y } });
  const [origin, box] = [await area.boundingBox(), await tip.boundingBox()];
  assert.ok(Math.abs(box.y - origin.y - y) < 20, "the tip is beside the pointer");
  pointers.set(chart.page(), { x: origin.x + x, y: origin.y + y });
  return tip.textContent();
}

/** Clicks where the pointer is, as a hand does: not quite still. */
export async function press(page) {
  const { x, y } = pointers.get(page);
  await page.mouse.down();
  await page.mouse.move(x + 1, y + 1);
  await page.mouse.move(x, y);
  await page.mouse.up();
  await settled(page);
}
