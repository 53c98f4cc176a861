// What the four frameworks' examples share: a directory, a gate on it, and a story that each plays.
import { createGate } from "regrant";

const ada = { role: "admin" };

// In-process, so that the examples need no set-up. With a host, the agent gets connect() with a checker key,
// and only the approval handler gets an issuer key.
export const gate = createGate({
  sources: { directory: { agentWritable: false, read: () => ada, require: { "/role": "admin" } } },
});

export const options = { gate, recipient: "ada", approval: { source: "directory" } };

/**
 * `askAndApprove(callId)` runs the agent until it asks to refund 40, approves that, and returns a function
 * that resumes the saved state and gives what the model was told.
 */
export async function play(askAndApprove) {
  const first = await askAndApprove("call_1");
  console.log("approved:", await first());
  console.log("replayed:", await first());

  const second = await askAndApprove("call_2");
  ada.role = "viewer";
  console.log("demoted: ", await second());
}
