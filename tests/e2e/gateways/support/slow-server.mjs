// An MCP server on the official SDK whose tool runs until a test ends it. As a program it serves stdio.
import { appendFileSync, existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { acceptedContent, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";
import { bothRevisions } from "./sdk-http.mjs";

export const program = fileURLToPath(import.meta.url);
export const RESULT = "the job's result";

const inputSchema = z.object({ log: z.string(), asks: z.boolean(), isDeaf: z.boolean() });

/**
 * The tools `job` and `approved_job` note their steps in the file `log`, and finish when there is a file `finish`
 * beside it. One that `asks` has a question first, and one that `isDeaf` ignores a cancellation.
 */
function build() {
  const server = new McpServer({ name: "slow-server", version: "1.0.0" });
  async function job({ log, asks, isDeaf }, { mcpReq }) {
    if (asks && !acceptedContent(mcpReq.inputResponses, "sure")) {
      const requestedSchema = z.object({ sure: z.boolean() });
      const sure = inputRequired.elicit({ message: "Sure?", requestedSchema });
      return inputRequired({ inputRequests: { sure }, requestState: "asked" });
    }
    const note = (line) => existsSync(log) && appendFileSync(log, `${line}\n`);
    if (isDeaf) server.server.setNotificationHandler("notifications/cancelled", () => {});
    note("started");
    const isCancelled = () => mcpReq.signal.aborted && !isDeaf;
    while (existsSync(log) && !existsSync(join(dirname(log), "finish")) && !isCancelled()) await sleep(10);
    note(isCancelled() ? "cancelled" : "finished");
    return { content: [{ type: "text", text: RESULT }] };
  }
  for (const name of ["job", "approved_job"]) server.registerTool(name, { inputSchema }, job);
  return server;
}

export const httpHandler = (t) => bothRevisions(t, build);

if (process.argv[1] === program) serveStdio(build);
