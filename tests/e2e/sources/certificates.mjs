// A certificate authority of a test's own.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { succeed, tempDir } from "../support/host.mjs";

/** Gives the authority's file, and a key and a certificate that it has signed for 127.0.0.1. */
export async function createAuthority(t) {
  const cwd = tempDir(t);
  const create = (name, ...more) => {
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", `${name}.key`];
    const args = ["req", "-x509", ...key, "-subj", `/CN=${name}`, "-out", `${name}.crt`, ...more];
    return succeed("openssl", args, { cwd });
  };
  await create("ca");
  const extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"];
  await create("server", "-CA", "ca.crt", "-CAkey", "ca.key", ...extensions);
  const read = (name) => readFileSync(join(cwd, name));
  return { caFile: join(cwd, "ca.crt"), key: read("server.key"), cert: read("server.crt") };
}
