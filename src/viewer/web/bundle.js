// Bundles the app into one page that needs no other file: node bundle.js OUTPUT
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const read = (name) => readFileSync(here(name), "utf8");

// Their licences ask that these go with every copy.
const notices = ["preact", "uplot"].map(
  (name) => `/*! ${name}\n${read(`node_modules/${name}/LICENSE`).replaceAll("\r", "")}*/\n`,
);
const { outputFiles } = buildSync({
  entryPoints: [here("src/main.tsx")],
  bundle: true,
  minify: true,
  target: "es2022",
  outdir: "unused",
  write: false,
  banner: { js: notices.join("") },
});
const output = (ending) => outputFiles.find((file) => file.path.endsWith(ending)).text;
const hash = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

const parts = { SCRIPT: output(".js"), STYLE: output(".css") };
// Even a traced name that got into the page as markup could neither run nor load anything.
parts.POLICY = `default-src 'none'; script-src ${hash(parts.SCRIPT)}; style-src ${hash(parts.STYLE)}; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'`;
writeFileSync(
  process.argv[2],
  read("page.html").replace(/@([A-Z]+)@/g, (_, name) => parts[name]),
);
