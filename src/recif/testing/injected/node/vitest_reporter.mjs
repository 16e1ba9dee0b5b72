// Vitest takes a reporter as the default export of a module. See vitest.cjs.
export default globalThis[Symbol.for("recif.reporter")];
