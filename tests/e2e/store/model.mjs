// What a store must say of each grant, in a model that counts time in whole days.
import { ALLOW } from "../support/expect.mjs";
import { EXPIRED, NO_GRANT, REVOKED } from "../support/grants.mjs";

export class Model {
  /** By id. A grant lives through its `lastDay`, and `latest` is the latest day of any record since its issue. */
  #grants = new Map();

  /** A record was written under a clock that showed `day`. */
  wrote(day) {
    for (const grant of this.#grants.values()) grant.latest = Math.max(grant.latest, day);
  }

  issue(id, day, days, uses = Number.POSITIVE_INFINITY) {
    this.wrote(day);
    this.#grants.set(id, { firstDay: day, lastDay: day + days, latest: day, uses, revoked: false });
  }

  knows = (id) => this.#grants.has(id);

  revoke(id, day) {
    const grant = this.#grants.get(id);
    if (!grant.revoked) this.wrote(day);
    grant.revoked = true;
  }

  /** The verdict, and whether it takes more than the clock to see it. */
  check(id, day) {
    const grant = this.#grants.get(id);
    this.wrote(day);
    if (!grant) return { wanted: NO_GRANT };
    if (grant.revoked) return { wanted: REVOKED };
    if (grant.latest > grant.lastDay) return { wanted: EXPIRED, byRecord: day <= grant.lastDay };
    if (day < grant.firstDay) return { wanted: "BLOCK not_yet_valid" };
    return { wanted: grant.uses-- > 0 ? ALLOW : "BLOCK used_up" };
  }

  /** Gives a function that restores the store as it is now: these grants, all revoked, and no others. */
  backUp() {
    const ids = [...this.#grants.keys()];
    return () => {
      this.#grants = new Map(ids.map((id) => [id, { revoked: true }]));
    };
  }
}
