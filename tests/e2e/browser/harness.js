// Starts the real viewer and a real Chromium, and fails on anything that the page complains of.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const root = fileURLToPath(new URL("../../..", import.meta.url));
export const build = process.env.DIO_BUILD ?? join(root, "build/release");
export const tracer = join(build, "dio-trace");

export function launch() {
  const executablePath = process.env.PATH.split(":")
    .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)))
    .find(existsSync);
  assert.ok(executablePath, "there is no chromium on the PATH; scripts/test installs it");
  // Playwright's own flags already keep Chromium off the network.
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

export function run(folder, command, allowed = [0]) {
  const { status, stdout, stderr } = spawnSync(command[0], command.slice(1), {
    cwd: folder,
    encoding: "utf8",
    maxBuffer: 1 << 28,
  });
  assert.ok(allowed.includes(status), `${command.join(" ")} exited with ${status}: ${stderr}`);
  return { status, stdout };
}

export const record = (folder, file, command, allowed) =>
  run(folder, [tracer, "record", "-q", "-o", file, ...command], allowed);

/** Returns the viewer's address, and a function that ends it. */
export async function serve(folder, ...words) {
  const server = spawn(tracer, ["view", ...words], {
    cwd: folder,
    env: { ...process.env, DISPLAY: "", WAYLAND_DISPLAY: "", BROWSER: "" },
  });
  let said = "";
  server.stderr.on("data", (text) => (said += text));
  const ended = once(server, "exit");
  const stop = () => (server.kill("SIGINT"), ended);
  for await (const line of createInterface(server.stdout)) {
    const [url] = /http:\S+/.exec(line) ?? [];
    if (url) return { url, stop };
  }
  throw new Error(`the viewer printed no address: ${said}`);
}

/** Waits until every panel has its answer, or only those that `selector` picks. */
export function settled(page, selector = "section") {
  return page.evaluate(async (panels) => {
    const limit = Date.now() + 120_000;
    // A new address takes a frame to start its questions, and an answer another to be drawn.
    for (let calm = 0; calm < 3;) {
      await new Promise(requestAnimationFrame);
      calm =
        document.querySelector(panels) &&
        !document.querySelector(`${panels}[aria-busy="true"], .subject[aria-busy="true"]`)
          ? calm + 1
          : 0;
      if (Date.now() > limit) throw new Error("the page is still loading");
    }
  }, selector);
}

/** A page that collects its console errors, and each request that goes anywhere but to `url`'s server. */
export async function open(browser, url, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1360, height: 900 }, ...options });
  page.setDefaultTimeout(Number(process.env.DIO_TEST_PATIENCE ?? 60) * 1000);
  const problems = [];
  page.on("console", (message) => ["error", "warning"].includes(message.type()) && problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on("dialog", (dialog) => (problems.push(`a dialog: ${dialog.message()}`), dialog.dismiss()));
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) problems.push(`a request to ${request.url()}`);
  });
  await page.goto(url);
  return { page, problems };
}

/** Drags over a chart, between two shares of its width, and leaves the button down. */
export async function drag(page, chart, from, to) {
  const area = chart.locator(".u-over").first();
  await area.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await area.boundingBox();
  await page.mouse.move(x + from * width, y + height / 2);
  await page.mouse.down();
  await page.mouse.move(x + to * width, y + height / 2, { steps: 3 });
}
