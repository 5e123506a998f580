// Learning of the processes that Pi starts for us, which it does not tell.

import { AsyncLocalStorage } from "node:async_hooks";
import type { ChildProcess } from "node:child_process";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import type { Link } from "./link.ts";

const scope = new AsyncLocalStorage<object>();

/** Runs `work`, and calls `onChild` for each process that it starts. */
export async function withChildren<T>(work: () => Promise<T>, onChild: (child: ChildProcess) => void): Promise<T> {
  const token = {};
  const listener = (message: unknown): void => {
    const child = (message as { process: ChildProcess }).process;
    if (scope.getStore() === token) child.once("spawn", () => onChild(child));
  };
  subscribe("child_process", listener);
  try {
    return await scope.run(token, work);
  } finally {
    unsubscribe("child_process", listener);
  }
}

/** Has the sidecar kill `child` and its descendants if Pi is killed, which Pi's own commands otherwise survive. */
export function endWithSession(link: Link, child: ChildProcess, variable: string | null = null): void {
  const { pid } = child;
  if (pid === undefined || child.exitCode !== null || child.signalCode !== null) return;
  link.sidecar?.send({ type: "started", pid, variable });
  child.once("exit", () => link.sidecar?.send({ type: "exited", pid }));
}
