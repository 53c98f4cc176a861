/* tslint:disable */
/* eslint-disable */
export const memory: WebAssembly.Memory;
export const admit: (a: number, b: number, c: number, d: number, e: number, f: number, g: number) => [number, number, number, number];
export const canonical: (a: number, b: number) => [number, number, number, number];
export const checkLabel: (a: number, b: number) => [number, number];
export const checkPolicy: (a: number, b: number) => [number, number, number, number];
export const checkReference: (a: number, b: number) => [number, number];
export const decide: (a: number, b: number, c: number, d: number, e: number) => [number, number, number, number];
export const definition: (a: number, b: number) => [number, number, number, number];
export const differences: (a: number, b: number, c: number, d: number, e: number, f: number) => [number, number, number, number];
export const evaluate: (a: number, b: number, c: number) => [number, number, number, number];
export const expiryOnly: (a: number, b: number, c: number) => [number, number, number, number];
export const inspect: (a: number, b: number, c: number, d: number, e: number, f: number) => [number, number];
export const isLetThrough: (a: number, b: number, c: number, d: number) => [number, number, number];
export const normaliseRequest: (a: number, b: number) => [number, number, number, number];
export const renewedLifetime: (a: number, b: number) => [number, number, number, number];
export const screen: (a: number, b: number, c: number) => [number, number, number, number];
export const sha256: (a: number, b: number) => [number, number];
export const stateOf: (a: number, b: number, c: number, d: number, e: number, f: number) => [number, number, number, number];
export const writeNeeded: (a: number, b: number, c: number, d: number, e: number) => [number, number, number, number];
export const __wbindgen_malloc: (a: number, b: number) => number;
export const __wbindgen_realloc: (a: number, b: number, c: number, d: number) => number;
export const __wbindgen_free: (a: number, b: number, c: number) => void;
export const __wbindgen_externrefs: WebAssembly.Table;
export const __externref_table_dealloc: (a: number) => void;
export const __externref_drop_slice: (a: number, b: number) => void;
export const __externref_table_alloc: () => number;
export const __wbindgen_start: () => void;
