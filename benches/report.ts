/** Prints a figure beside the most that it should be, as the Rust benchmarks do. */
export function report(what: string, figure: number, unit: string, atMost: number): void {
  const verdict = figure <= atMost ? "ok" : "MISSED";
  console.log(`${verdict.padEnd(6)} ${what}: ${figure.toFixed(3)}${unit} (target: at most ${atMost}${unit})`);
}
