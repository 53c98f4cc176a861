// Graphs that pause before a refund under a standing grant, for processes that share only a checkpointer.
import { AIMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { createAgent, humanInTheLoopMiddleware } from "langchain";
import { guardTools } from "regrant/langchain";
import { z } from "zod";
import { scriptedModel, THREAD } from "./graph.mjs";

const CALL = { type: "tool_call", name: "refund", id: "call_1", args: {} };

/** Each form builds a graph from the parts that `graphOf` gives it. */
export const FORMS = {
  "batched review": {
    answer: { decisions: [{ type: "approve" }] },
    build: ({ refund, model, checkpointer }) => {
      const middleware = [humanInTheLoopMiddleware({ interruptOn: { refund: true } })];
      return createAgent({ model, tools: [refund], checkpointer, middleware }).graph;
    },
  },
  interruptBefore: {
    build: ({ refund, line, ToolNode, turn }) =>
      line({ turn, tools: new ToolNode([refund]) }, { interruptBefore: ["tools"] }),
  },
  "the tool's own interrupt": {
    answer: true,
    build: ({ asking, line, ToolNode, turn }) => line({ turn, tools: new ToolNode([asking]) }),
  },
  "an interrupt in an earlier node": {
    answer: true,
    build: ({ refund, line, ToolNode, turn, ask }) => line({ turn, ask, tools: new ToolNode([refund]) }),
  },
  "an interrupt in a subgraph": {
    answer: true,
    build: ({ asking, line, ToolNode, turn }) =>
      line({ turn, inner: line({ tools: new ToolNode([asking]) }, { checkpointer: undefined }) }),
  },
  "a subgraph with no checkpoints": {
    answer: true,
    build: ({ refund, line, ToolNode, turn, ask }) =>
      line({ turn, ask, inner: line({ tools: new ToolNode([refund]) }, { checkpointer: false }) }),
  },
  "a call in no message, after an earlier node's interrupt": {
    answer: true,
    build: ({ refund, line, ask }) => line({ ask, call: () => refund.invoke(CALL).then(() => ({})) }),
  },
  "a call in no message, with interruptBefore": {
    build: ({ refund, line }) =>
      line({ call: () => refund.invoke(CALL).then(() => ({})) }, { interruptBefore: ["call"] }),
  },
  "a call with no id, beside an interrupt": {
    answer: true,
    build: ({ refund, line, ask }) => line({ call: () => ask() && refund.invoke({}).then(() => ({})) }),
  },
};

/** A form's graph, on the LangGraph that `library` names, with `start` to pause it and `resume` to go on. */
export async function graphOf(form, { library = "@langchain/langgraph", checkpointer, execute, options }) {
  const { Command, interrupt, MessagesAnnotation, START, StateGraph } = await import(library);
  const { ToolNode } = await import(`${library}/prebuilt`);
  const guarded = (body) =>
    guardTools([tool(body, { name: "refund", description: "Refunds", schema: z.object({}) })], options)[0];
  const line = (nodes, more) =>
    new StateGraph(MessagesAnnotation)
      .addSequence(nodes)
      .addEdge(START, Object.keys(nodes)[0])
      .compile({ checkpointer, ...more });
  const { answer, build } = FORMS[form];
  const graphWith = (model) =>
    build({
      ...{ model, checkpointer, line, ToolNode },
      refund: guarded(execute),
      asking: guarded(() => interrupt("Sure?") && execute()),
      turn: () => ({ messages: [new AIMessage({ content: "", tool_calls: [CALL] })] }),
      ask: () => interrupt("Sure?") && {},
    });
  return {
    async start(thread = THREAD) {
      const graph = graphWith(scriptedModel([{ tool: CALL.name, callId: CALL.id, input: CALL.args }]));
      await graph.invoke({ messages: [{ role: "user", content: "Go." }] }, thread);
      return (await graph.getState(thread)).config;
    },
    resume: (config) =>
      graphWith(scriptedModel())
        .invoke(answer ? new Command({ resume: answer }) : null, config)
        .catch((error) => {
          if (!/already run once/.test(error.message)) throw error;
        }),
  };
}
