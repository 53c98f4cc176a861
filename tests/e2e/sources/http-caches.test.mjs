// A cache that reports a hit has not asked the source, whether or not it sends an Age.
import test from "node:test";
import { ALLOW, expect, unreachable } from "../support/expect.mjs";
import { hostWith } from "../support/settings.mjs";
import { startService } from "./support.mjs";

/** A header, what it says when the source was asked, and what it says when it was not. */
const REPORTS = [
  ["X-Cache", "MISS", "HIT"],
  ["X-Cache", "Miss from cloudfront", "Hit from cloudfront"],
  ["X-Cache", "MISS, MISS", "MISS, HIT"],
  ["X-Cache", "TCP_MISS", "TCP_MEM_HIT"],
  ["X-Cache", "MISS from whitehall.example.com", "HIT from whitehall.example.com"],
  ["CF-Cache-Status", "DYNAMIC", "HIT"],
  ["CF-Cache-Status", "BYPASS", "UPDATING"],
  ["X-Cache-Status", "EXPIRED", "STALE"],
  ["X-Vercel-Cache", "MISS", "HIT"],
  ["X-Proxy-Cache", "MISS", "HIT"],
  ["Cache-Status", "edge; fwd=uri-miss", "edge; hit"],
  ["Cache-Status", "edge; fwd=stale; fwd-status=200", "origin; hit; ttl=30, edge; fwd=uri-miss"],
];

test("a cache's own header", async (t) => {
  const service = await startService(t, () => ({ body: { role: "admin" } }));
  const host = await hostWith(t, { roles: { kind: "http", url: service.url } });
  const grant = await host.issue({ source: "roles" });

  for (const [name, miss, hit] of REPORTS) {
    await t.test(`${name}: "${hit}" is not fresh, and "${miss}" is`, async () => {
      const headers = { "cache-control": "max-age=0, stale-if-error=60", [name]: miss };
      service.answer = () => ({ body: { role: "admin" }, headers });
      await expect(grant, ALLOW);
      headers[name] = hit;
      await expect(grant, unreachable("not_fresh"), new RegExp(name, "i"));
    });
  }
});
