// streamText, with a toolApproval setting in the place of the guard's own needsApproval.
import * as sdk from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { driver } from "./ai-sdk.mjs";

const settings = ({ mode }) =>
  ["standing", "both"].includes(mode) ? {} : { toolApproval: { demote: "user-approval" } };

export const { start, resume } = driver(sdk, MockLanguageModelV4, sdk.streamText, settings);
