// Stands for OpenSearch's security plugin, which its test distribution lacks: TLS and a login before a server.
// usage: node login-proxy.js KEY CERTIFICATE USER:PASSWORD PORT. It prints its own port, and ends with its input.
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { createServer } from "node:https";

const [key, certificate, login, port] = process.argv.slice(2);
const server = createServer({ key: readFileSync(key), cert: readFileSync(certificate) }, (asked, answer) => {
  const { method, url: path, headers } = asked;
  if (headers.authorization !== `Basic ${btoa(login)}`) return answer.writeHead(401).end();
  const passed = request({ host: "127.0.0.1", port, method, path, headers, agent: false }, (reply) =>
    reply.pipe(answer.writeHead(reply.statusCode, reply.headers)),
  );
  asked.pipe(passed.on("error", () => answer.destroy()));
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
process.stdin.on("end", () => process.exit()).resume();
