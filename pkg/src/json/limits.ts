import { MAX_DEPTH } from "../generated.js";

/** The core's limit on a document, with room for the cases and records around one. */
export const MAX_NESTING = MAX_DEPTH + 28;

export const TOO_DEEP = `is nested deeper than the limit of ${MAX_DEPTH} levels`;
