// Delegation: a grant that rests on another, and has no source of its own.
import { withCore } from "../core.js";
import { RegrantError } from "../error.js";
import { parseOutput } from "../json/parse.js";
import { stringify } from "../json/stringify.js";
import { type Chain, chainOf, checkRoom, forbiddenUnless, loadChain } from "./chain.js";
import type { Context } from "./context.js";
import { timeText } from "./grants.js";
import { asAsked, issueOnce, type Names } from "./issuing.js";
import { blockOf, gather, reportOrRefuse, settle } from "./judging.js";
import { hoursAfter, type Row } from "./ledger.js";
import { checkDelegate, type NormalRequest, normalise, requestText } from "./requests.js";
import type { DelegateRequest, Grant } from "./types.js";

export async function delegate(
  context: Context,
  token: string,
  given: DelegateRequest,
): Promise<{ token: string; grant: Grant }> {
  const { ledger } = context;
  checkDelegate(token, given);
  // The core needs to know only that there is a parent.
  const { request, text } = normalise(requestText({ ...given, parent: "token" }));
  const parents = await loadChain(ledger, await ledger.grantIdOf(token));
  if (!parents) throw new RegrantError("forbidden", "the parent's token names no grant");

  const asked = `[${stringify(parents[0].row.id)},${text}]`;
  return issueOnce(context, request, [asked], async (names) => {
    checkParent(parents, request);
    const row = await childRow(context, parents[0].row, request, names);
    const question = { load: () => chainOf(ledger, { row }) };
    const named = typeof given.reference === "string" && { reference: given.reference };
    const event = {
      kind: "delegation",
      recipient: request.recipient,
      scope: request.scope,
      ...named,
    } as const;
    // Reported first: if onDecision fails, there must be no child.
    await reportOrRefuse(context, await settle(context, question), event);
    // The parent may have been revoked, or have expired, while that was reported.
    const block = blockOf(await gather(context, question));
    if (block) await reportOrRefuse(context, block, event);
    return row;
  });
}

function checkParent(parents: Chain, { scope }: NormalRequest): void {
  const [{ row }] = parents;
  if (!row.delegable) throw new RegrantError("forbidden", "the parent was not issued as delegable");
  forbiddenUnless(() => withCore((core) => core.checkDelegation(parseOutput<Grant>(row.terms).scope, scope)));
  checkRoom(parents);
}

async function childRow(
  { times, clock }: Context,
  { id, order, source, subject }: Row,
  request: NormalRequest,
  names: Names,
): Promise<Row> {
  const { recipient, scope, ttl_hours } = request;
  const now = Math.floor(clock());
  await times.note(now);
  const row: Row = {
    v: 2,
    ...names,
    terms: stringify({
      grant_id: names.id,
      recipient,
      scope,
      issued_at: timeText(now),
      ttl_hours,
      parent: id,
    }),
    ...{ source, subject, policy: "" },
    expiresAt: hoursAfter(now, Number(ttl_hours)),
    restsOn: { id, order, link: "parent" },
    ...asAsked(request, now),
  };
  return { ...row, epoch: await times.noteStart(now, row) };
}
