// A command of Pi's `bash` that we may have to stop. Pi kills only its process group, so the sidecar does it.

import { AsyncLocalStorage } from "node:async_hooks";
import type { ChildProcess } from "node:child_process";
import { randomUUID } from "node:crypto";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import type { BashOperations } from "@earendil-works/pi-coding-agent";
import type { Link } from "./link.ts";

/** Pi's word for a command that did not end by itself; it then reports the partial output. */
export const ABORTED = "aborted";
/** Descendants inherit it, so that one is found after it has lost its parent and left the group. */
const VARIABLE = "DECKWATCH_JOB";

const scope = new AsyncLocalStorage<object>();

/** Runs `work`, and calls `onChild` for each process that it starts, which Pi does not tell. */
export function withChildren<T>(work: () => Promise<T>, onChild: (child: ChildProcess) => void): Promise<T> {
  const listener = (message: unknown): void => {
    const child = (message as { process: ChildProcess }).process;
    if (scope.getStore() === listener) child.once("spawn", () => onChild(child));
  };
  subscribe("child_process", listener);
  return scope.run(listener, async () => work()).finally(() => unsubscribe("child_process", listener));
}

function livingPid(child: ChildProcess | undefined): number | null {
  return child?.exitCode === null && child.signalCode === null ? (child.pid ?? null) : null;
}

/** Has the sidecar kill `child` and its descendants if Pi is killed, which Pi's own commands otherwise survive. */
export function endWithSession(link: Link, child: ChildProcess | undefined, variable: string | null = null): void {
  const pid = livingPid(child);
  if (pid === null) return;
  link.sidecar?.send({ type: "started", pid, variable });
  child?.once("exit", () => link.sidecar?.send({ type: "exited", pid }));
}

export class Job {
  readonly #link: Link;
  readonly #id = randomUUID();
  readonly #variable = `${VARIABLE}=${this.#id}`;
  readonly #abort = new AbortController();
  #child: ChildProcess | undefined;
  #stopping: Promise<void> | undefined;

  constructor(link: Link) {
    this.#link = link;
  }

  get isStopping(): boolean {
    return this.#stopping !== undefined;
  }

  /** `local`'s `exec`, for one call. It ignores the call's signal: use `stop` or `abort`. */
  execWith(local: BashOperations, onStart: (pid: number) => void): BashOperations["exec"] {
    return async (command, cwd, options) => {
      const env = { ...(options.env ?? process.env), [VARIABLE]: this.#id };
      const result = await withChildren(
        () => local.exec(command, cwd, { ...options, env, signal: this.#abort.signal }),
        (child) => {
          if (this.#child || child.pid === undefined) return;
          this.#child = child;
          onStart(child.pid);
        },
      ).finally(() => this.#stopping);
      if (this.#stopping) throw new Error(ABORTED);
      return result;
    };
  }

  /** Ends it just as Pi would. */
  readonly abort = (): void => this.#abort.abort();

  readonly stop = (): void => this.kill(false);

  /** Kills it with every descendant, after SIGINT if it `interrupts`. Without a sidecar, its process group still goes. */
  kill(interrupts: boolean): void {
    const request = { type: "kill", pid: livingPid(this.#child), variable: this.#variable, interrupts } as const;
    this.#stopping ??= this.#link.request(request).then(this.abort, this.abort);
  }

  endWithSession(): void {
    endWithSession(this.#link, this.#child, this.#variable);
  }
}

/** Calls `then` when `signal` is or gets aborted, until the function that it returns is called. */
export function onAbort(signal: AbortSignal | undefined, then: () => void): () => void {
  if (signal?.aborted) then();
  signal?.addEventListener("abort", then, { once: true });
  return () => signal?.removeEventListener("abort", then);
}

/** For a monitor's poll, where every abort is our own decision to stop it. */
export function pollOperations(link: Link, local: BashOperations): BashOperations {
  return {
    exec(command, cwd, options) {
      const job = new Job(link);
      const stopListening = onAbort(options.signal, job.stop);
      const exec = job.execWith(local, () => job.endWithSession());
      return exec(command, cwd, options).finally(stopListening);
    },
  };
}
