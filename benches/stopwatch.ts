/** An extension that times each call from inside Pi, from before the first extension's hooks to its end. */
export const STOPWATCH = `export default (pi) => {
  const times = [];
  let began = 0;
  pi.on("tool_execution_start", () => { began = performance.now(); });
  pi.on("message_start", ({ message }) => { if (message.role === "toolResult") times.push(performance.now() - began); });
  pi.registerCommand("times", { handler: async (_, ctx) => ctx.ui.notify(JSON.stringify(times.splice(0))) });
}`;

export function quantile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor(share * values.length)] ?? Number.NaN;
}
