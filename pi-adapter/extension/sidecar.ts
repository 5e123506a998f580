// One sidecar process: lines in and out, replies by id, and noticing when it dies or hangs.

import { type ChildProcess, spawn } from "node:child_process";
import { delimiter, join } from "node:path";
import { getAgentDir } from "@earendil-works/pi-coding-agent";
import { type Action, type FromSidecar, type Request, type Session, type ToSidecar, VERSION } from "./protocol.ts";

const TICK_MS = 1000;
/** Counted in ticks rather than by the clock, so that a suspended laptop is no hang. */
const HUNG_AFTER_TICKS = 5;
const IDLE_PING_MS = 30_000;
const CLOSE_LIMIT_MS = 10_000;
const MAX_BACKLOG_BYTES = 1024 * 1024;

type Ready = Extract<FromSidecar, { type: "ready" }>;

export interface Listener {
  act(action: Action, signal: AbortSignal): Promise<unknown> | unknown;
  /** It ended without being asked to. */
  lost(reason: string): void;
  /** Whether a hang would cost a wake-up. */
  isWaitedOn(): boolean;
}

/** Hello has no id of its own. */
const HELLO = 0;

export class Sidecar {
  readonly #child: ChildProcess;
  readonly #listener: Listener;
  readonly #pending = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>();
  readonly #acting = new Map<number, AbortController>();
  readonly #exited: Promise<void>;
  #lastId = HELLO;
  #unfinishedLine = "";
  #silentTicks = 0;
  #timer: NodeJS.Timeout | undefined;
  #timerMs = 0;
  #over = false;

  constructor(binary: string, cwd: string, listener: Listener) {
    this.#listener = listener;
    const env = { ...process.env, PATH: `${join(getAgentDir(), "bin")}${delimiter}${process.env.PATH ?? ""}` };
    // Detached, so that a closed terminal reaches it as the end of its input and it can clean up.
    this.#child = spawn(binary, ["sidecar"], { cwd, env, detached: true, stdio: ["pipe", "pipe", "ignore"] });
    this.#exited = new Promise((done) => this.#child.once("exit", () => done()).once("error", () => done()));
    this.#child.on("error", (error) => this.#fail(error.message));
    this.#child.on("close", (code, signal) => this.#fail(signal ? `ended by ${signal}` : `exit status ${code}`));
    this.#child.stdin?.on("error", () => {});
    this.#child.stdout?.setEncoding("utf8").on("data", (text: string) => this.#read(text));
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  /** Whether it has fallen behind, so that output should be dropped and counted. */
  get isBehind(): boolean {
    return (this.#child.stdin?.writableLength ?? 0) > MAX_BACKLOG_BYTES;
  }

  hello(session: Session): Promise<Ready> {
    return this.#expect(HELLO, { type: "hello", version: VERSION, session }) as Promise<Ready>;
  }

  /** Rejects if the sidecar ends or refuses, or when `signal` aborts, which cancels the work. */
  async request(request: Request, signal?: AbortSignal): Promise<unknown> {
    signal?.throwIfAborted();
    const id = ++this.#lastId;
    const cancel = (): void => {
      this.send({ type: "cancel", id });
      this.#pending.get(id)?.reject(new Error("Cancelled"));
    };
    signal?.addEventListener("abort", cancel, { once: true });
    try {
      return await this.#expect(id, { type: "request", id, request });
    } finally {
      signal?.removeEventListener("abort", cancel);
    }
  }

  send(line: ToSidecar): void {
    if (this.#over) return;
    // Half a surrogate pair, as from a clipped text, is not JSON to Rust.
    const json = JSON.stringify(line, (_, value: unknown) =>
      typeof value === "string" ? value.toWellFormed() : value,
    );
    this.#child.stdin?.write(`${json}\n`);
    if (this.isBehind) this.#watch();
  }

  /** Ends its input, and resolves when it has cleaned up and gone. */
  async close(): Promise<void> {
    this.#end("the session has ended");
    this.#child.stdin?.end();
    // A stopped process would never see its input end.
    this.#child.kill("SIGCONT");
    const limit = setTimeout(() => this.#child.kill("SIGKILL"), CLOSE_LIMIT_MS);
    await this.#exited;
    clearTimeout(limit);
    this.#child.stdout?.destroy();
  }

  async #expect(id: number, line: ToSidecar): Promise<unknown> {
    if (this.#over) throw new Error("Deckwatch's sidecar has ended");
    try {
      return await new Promise((resolve, reject) => {
        this.#pending.set(id, { resolve, reject });
        this.send(line);
        this.#watch();
      });
    } finally {
      this.#pending.delete(id);
    }
  }

  /** Pings only while something depends on the sidecar, so that an idle one sleeps. */
  #watch(): void {
    const urgent = this.#pending.size > 0 || this.#silentTicks > 0 || this.isBehind;
    const delay = urgent ? TICK_MS : IDLE_PING_MS;
    if (this.#over || (this.#timer && this.#timerMs <= delay) || !(urgent || this.#listener.isWaitedOn())) return;
    clearTimeout(this.#timer);
    this.#timerMs = delay;
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      if (this.#silentTicks++ >= HUNG_AFTER_TICKS) return this.#fail("it stopped answering");
      this.send({ type: "ping" });
      this.#watch();
    }, delay).unref();
  }

  #read(text: string): void {
    const lines = (this.#unfinishedLine + text).split("\n");
    this.#unfinishedLine = lines.pop() ?? "";
    try {
      for (const line of lines) this.#receive(JSON.parse(line) as FromSidecar);
    } catch {
      this.#fail("it does not speak this extension's protocol");
    }
  }

  #receive(line: FromSidecar): void {
    if (line.type === "pong") {
      this.#silentTicks = 0;
      clearTimeout(this.#timer);
      this.#timer = undefined;
      this.#watch();
    } else if (line.type === "ready") this.#pending.get(HELLO)?.resolve(line);
    else if (line.type === "reply") this.#pending.get(line.id)?.resolve(line.value);
    else if (line.type === "failure") this.#pending.get(line.id)?.reject(new Error(line.message));
    else if (line.type === "cancel") this.#acting.get(line.id)?.abort();
    else void this.#act(line.id, line.action);
  }

  async #act(id: number | null, action: Action): Promise<void> {
    const controller = new AbortController();
    if (id !== null) this.#acting.set(id, controller);
    let value: unknown = null;
    try {
      value = (await this.#listener.act(action, controller.signal)) ?? null;
    } catch {
      // A stale context or a failed dialog: the sidecar takes null for "no answer".
    }
    if (id !== null && this.#acting.delete(id)) this.send({ type: "reply", id, value });
  }

  #fail(reason: string): void {
    if (this.#over) return;
    this.#end(reason);
    this.#child.kill("SIGKILL");
    this.#listener.lost(reason);
  }

  #end(reason: string): void {
    this.#over = true;
    clearTimeout(this.#timer);
    for (const { reject } of this.#pending.values()) reject(new Error(`Deckwatch's sidecar is gone (${reason})`));
    for (const controller of this.#acting.values()) controller.abort();
  }
}
