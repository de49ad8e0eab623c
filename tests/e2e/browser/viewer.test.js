// The viewer in Chromium, on real recordings: node viewer.test.js [opensearch|elasticsearch]. It needs root.
import assert from "node:assert/strict";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { launch, open, run, serve, settled, tracer } from "./harness.js";
import { recordings } from "./recordings.js";
import { openStore } from "./stores.js";
import { backends } from "./suites/backends.js";
import { causes } from "./suites/causes.js";
import { comparing } from "./suites/comparing.js";
import { files } from "./suites/files.js";
import { growing } from "./suites/growing.js";
import { marks } from "./suites/marks.js";
import { navigation } from "./suites/navigation.js";
import { selecting } from "./suites/selecting.js";
import { text } from "./suites/text.js";

const engine = process.argv[2];

describe(`the viewer on ${engine ?? "files"}`, () => {
  // Not in TMPDIR, since page faults and waits need a disk.
  const folder = realpathSync(mkdtempSync("/var/tmp/dio-test-"));
  const recorded = recordings(folder);
  const dio = (...words) => run(folder, [tracer, ...words]).stdout;

  /** What each test is given. Traces are named by their files' stems. */
  const fixture = {
    folder,
    engine,
    recorded,
    dio,
    at: (name) => join(folder, name),
    json: (command, stem, ...words) => JSON.parse(dio(command, "--json", `${stem}.dio`, ...words)),
    /** The first row of a query's answer, as text. */
    sql: (stem, query, ...words) => dio("query", "--format", "csv", ...words, `${stem}.dio`, query).split(/\r?\n/)[1],
    count: (stem, where, ...words) => Number(fixture.sql(stem, `select count(*) from events where ${where}`, ...words)),

    async visit(url, body, options) {
      const { page, problems } = await open(fixture.browser, url, options);
      try {
        await settled(page);
        await body(page, problems);
        assert.deepEqual(problems, []);
      } finally {
        await page.close();
      }
    },

    /** Opens the first, and compares it with the second. */
    async viewing(stems, body, options) {
      const { store } = fixture;
      for (const stem of stems) await recorded(stem).then(() => store.publish(stem));
      const viewer = await serve(folder, ...stems.map(store.nameOf), ...store.options);
      await fixture.visit(viewer.url, (page, problems) => body(page, viewer, problems), options).finally(viewer.stop);
    },
  };

  before(async () => {
    fixture.store = await openStore(engine, folder);
    fixture.browser = await launch();
  });
  after(async () => {
    await fixture.browser?.close();
    await recorded("flock");
    fixture.store?.close();
    rmSync(folder, { recursive: true });
  });

  const only = new RegExp(process.env.DIO_TEST_ONLY ?? "");
  const test = (name, body) => only.test(name) && it(name, body);
  // The first needs a backend that is still empty.
  for (const suite of [
    ...(engine ? [backends] : []),
    selecting,
    files,
    text,
    comparing,
    navigation,
    growing,
    causes,
    marks,
  ])
    suite(test, fixture);
});
