// The parts of the core that the `regrant` package does not carry. They throw their failures as strings.

import { initSync } from "../../wasm/core.js";

/** wasm/core_bg.wasm. It is part of the script, so that nothing is fetched after the page loads. */
declare const CORE_BASE64: string;

initSync({ module: Uint8Array.from(atob(CORE_BASE64), (character) => character.charCodeAt(0)) });

export { LogChain, packetClock, suggestRules } from "../../wasm/core.js";
