// Where the viewer finds its traces: in files, or on a real backend of its own behind TLS and a login.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { root, run, tracer } from "./harness.js";

const files = {
  remote: false,
  options: [],
  nameOf: (stem) => `${stem}.dio`,
  publish() {},
  withdraw() {},
  /** Until the function that it returns is called. */
  async hang(page) {
    await page.route("**/api/trace?*", () => {});
    return () => page.unrouteAll();
  },
  close() {},
};

async function unusedPort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return String(port);
}

async function behindProxy(state, port) {
  const [key, certificate, login] = [join(state, "proxy.key"), join(state, "ca.pem"), "viewer:open-sesame"];
  const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=proxy -addext subjectAltName=IP:127.0.0.1".split(" ");
  run(state, ["openssl", ...request, "-keyout", key, "-out", certificate]);
  const script = join(root, "tests/e2e/browser/login-proxy.js");
  const proxy = spawn(process.execPath, [script, key, certificate, login, port], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  const [own] = await once(createInterface(proxy.stdout), "line");
  return { url: `https://${login}@127.0.0.1:${own}`, proxy };
}

async function backend(engine, folder) {
  // Not in TMPDIR, which the server's own user may be unable to reach.
  const state = mkdtempSync(`/var/tmp/dio-test-${engine}.`);
  chmodSync(state, 0o755);
  const port = await unusedPort();
  const secure = engine === "elasticsearch" ? ["--secure"] : [];
  const script = (action, ...words) =>
    run(folder, [join(root, "scripts/backend"), action, engine, "--state", state, "--port", port, ...words]);
  const direct = script("start", ...secure).stdout.trim();
  const { url, proxy } = secure.length ? { url: direct } : await behindProxy(state, port);
  const options = ["--es", url, "--es-ca", join(state, "ca.pem")];
  const group = -parseInt(readFileSync(join(state, "pid"), "utf8"));
  const published = new Set();
  return {
    remote: true,
    options,
    password: new URL(url).password,
    nameOf: (stem) => stem,
    publish(stem, ...words) {
      // A trace that lacks events is exported with a warning.
      if (!published.has(stem))
        run(folder, [tracer, "export", "-q", `${stem}.dio`, "--name", stem, ...options, ...words]);
      published.add(stem);
    },
    withdraw(stem) {
      run(folder, [tracer, "delete", stem, ...options]);
      published.delete(stem);
    },
    hang() {
      process.kill(group, "SIGSTOP");
      return () => process.kill(group, "SIGCONT");
    },
    close() {
      proxy?.stdin.end();
      script("stop", "--kill");
      rmSync(state, { recursive: true });
    },
  };
}

export const openStore = (engine, folder) => (engine ? backend(engine, folder) : files);
