// Revision 2026-07-28, in which the client holds a paused call and any server process may get its retry.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { createMcpHandler, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { guardTool } from "regrant/mcp";
import { guardOptions, schemaOf, TOOLS, work } from "./shared.mjs";

export const INFO = { name: "test", version: "1.0.0" };
/** The JSON-RPC id of a client's first call. */
export const FIRST_ID = "0";
export const CONFIRM = inputRequired.elicit({
  message: "Sure?",
  requestedSchema: { type: "object", properties: {} },
});

/** A client of the servers that `register` sets up. Requests go straight to the handler, with no socket. */
export async function modernClient(register, serverOptions) {
  const handler = createMcpHandler(() => {
    const server = new McpServer(INFO, serverOptions);
    register(server);
    return server;
  });
  const capabilities = { elicitation: { form: {}, url: {} } };
  const client = new Client(INFO, { capabilities, versionNegotiation: { mode: { pin: "2026-07-28" } } });
  const fetch = (url, init) => handler.fetch(new Request(url, init));
  await client.connect(new StreamableHTTPClientTransport(new URL("http://127.0.0.1/mcp"), { fetch }));
  return client;
}

async function callEach(setup, requests) {
  const client = await modernClient((server) => {
    for (const name of TOOLS) {
      const plain = async (input, { mcpReq }) => {
        if (setup.mode === "unguarded" && !mcpReq.inputResponses)
          return inputRequired({ inputRequests: { CONFIRM } });
        return { content: [{ type: "text", text: await work(setup, name, input) }] };
      };
      const handler = setup.mode === "unguarded" ? plain : guardTool(name, plain, guardOptions(setup));
      server.registerTool(name, { inputSchema: schemaOf(setup) }, handler);
    }
  });
  const [paused, told] = [[], []];
  for (const request of requests) {
    const result = await client.callTool(request, { allowInputRequired: true });
    if (result.inputRequests) paused.push({ ...request, key: Object.keys(result.inputRequests)[0] });
    else told.push(result.content[0].text);
  }
  await client.close();
  return { paused, told };
}

export async function start(setup, calls) {
  const { paused, told } = await callEach(
    setup,
    calls.map(({ tool, input }) => ({ name: tool, arguments: input })),
  );
  const asked = paused.map(({ name, key }) => ({ tool: name, callId: key.split(".").at(-1) }));
  return { state: JSON.stringify(paused), asked, told };
}

export async function resume(setup, state, approved) {
  const answer = approved ? { action: "accept", content: {} } : { action: "decline" };
  const retries = JSON.parse(state).map(({ key, ...request }) => ({
    ...request,
    inputResponses: { [key]: answer },
  }));
  return { told: (await callEach(setup, retries)).told };
}
