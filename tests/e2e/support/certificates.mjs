// A certificate authority of a test's own.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { succeed, tempDir } from "./host.mjs";

/** Gives the authority's file, and `sign`, which makes a key and a certificate for an address. */
export async function createAuthority(t, ca = "ca") {
  const cwd = tempDir(t);
  const create = (name, ...more) => {
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", `${name}.key`];
    const args = ["req", "-x509", ...key, "-subj", `/CN=${name}`, "-out", `${name}.crt`, ...more];
    return succeed("openssl", args, { cwd });
  };
  await create(ca);
  async function sign(address = "127.0.0.1") {
    const extensions = ["-addext", `subjectAltName=IP:${address}`, "-addext", "basicConstraints=CA:FALSE"];
    await create("server", "-CA", `${ca}.crt`, "-CAkey", `${ca}.key`, ...extensions);
    return { key: readFileSync(join(cwd, "server.key")), cert: readFileSync(join(cwd, "server.crt")) };
  }
  return { caFile: join(cwd, `${ca}.crt`), sign };
}
