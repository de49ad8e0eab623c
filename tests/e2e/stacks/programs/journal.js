// Writes from a function of its own.
import { openSync, writeSync } from "node:fs";

function appendLine(file) {
  writeSync(file, "a line\n");
}

const file = openSync("data", "w");
for (let line = 0; line < 20000; line++) appendLine(file);
