import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { TLSSocket } from "node:tls";
import { listen } from "./server.ts";

/**
 * An HTTP proxy that lets nothing out. It hands connections for the names in `hosts` to their fakes, under a
 * certificate made in `folder`, and refuses all others.
 */
export async function trap(folder, hosts = {}) {
  const [key, cert] = [join(folder, "trap.key"), join(folder, "trap.pem")];
  const names = Object.keys(hosts).map((name) => `DNS:${name}`);
  if (names.length > 0) {
    const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=trap";
    // Codex refuses a server whose certificate is an authority's.
    const extensions = ["-addext", `subjectAltName=${names}`, "-addext", "basicConstraints=CA:FALSE"];
    const args = [...request.split(" "), ...extensions, "-keyout", key, "-out", cert];
    execFileSync("openssl", args, { stdio: "ignore" });
  }

  const asked = [];
  const fake = await listen((request, response) => {
    asked.push(request.path);
    response.writeHead(403).end();
  });
  fake.server.on("connect", (request, socket) => {
    asked.push(request.url);
    socket.on("error", () => {});
    const target = hosts[request.url.replace(/:443$/, "")];
    if (!target) return socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    const secure = new TLSSocket(socket, {
      isServer: true,
      key: readFileSync(key),
      cert: readFileSync(cert),
    });
    target.server.emit(
      "connection",
      secure.on("error", () => {}),
    );
  });

  const env = {
    HTTPS_PROXY: fake.url,
    HTTP_PROXY: fake.url,
    NO_PROXY: "127.0.0.1,localhost",
    ...(names.length > 0 && { NODE_EXTRA_CA_CERTS: cert, CODEX_CA_CERTIFICATE: cert }),
  };
  return Object.assign(fake, { asked, env });
}
