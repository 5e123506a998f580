// A session's connection to the engines: starting the sidecar, and restarting it.

import { homedir } from "node:os";
import type { ExtensionAPI, ExtensionContext, ExtensionToolContext } from "@earendil-works/pi-coding-agent";
import { findBinary, INSTALL } from "./binary.ts";
import { dataOf, kept } from "./kept.ts";
import { type Action, type Level, type Message, type Offer, type Request, type Session, VERSION } from "./protocol.ts";
import { Bash } from "./shell.ts";
import { Sidecar } from "./sidecar.ts";

const MAX_RESTARTS = 3;
const RECALLED_MONITOR_ENTRIES = 100;

export type Actions = { [It in Action as It["type"]]: (action: It, signal: AbortSignal) => unknown };

export class Link {
  readonly pi: ExtensionAPI;
  readonly bash: Bash;
  /** The calls of our tools that are running, by id. */
  readonly calls = new Map<string, ExtensionToolContext>();
  /** Ids of tool calls whose nested calls are a monitor's polls. */
  readonly pollParents = new Set<string>();
  /** What has to end with the present sidecar. */
  readonly cleanUps = new Map<unknown, () => void>();
  /** Valid from `session_start` on. */
  ctx!: ExtensionContext;
  actions!: Actions;
  onChange!: () => void;
  /** Set while a sidecar is ready. */
  offer: Offer | undefined;
  binary: string | undefined;
  /** What wakes the agent if the sidecar dies, by whether another takes its place. */
  ifLost = new Map<boolean, Message | null>();
  /** Why there is no sidecar, with the fix. */
  #problem = "the session has ended";
  #sidecar: Sidecar | undefined;
  /** Resolves when a sidecar that is starting or closing has done so. */
  #changeover: Promise<void> = Promise.resolve();
  #restarts = 0;
  #closed = false;
  #taken: Session["taken"] = [];

  constructor(pi: ExtensionAPI) {
    this.pi = pi;
    this.bash = new Bash(pi);
  }

  get sidecar(): Sidecar | undefined {
    return this.offer && this.#sidecar;
  }

  /** Rejects if there is no sidecar, or it fails. */
  async request<T>(request: Request, signal?: AbortSignal): Promise<T> {
    if (!this.offer) await this.#changeover;
    if (!this.sidecar) throw new Error(`Deckwatch is off: ${this.#problem}`);
    return (await this.sidecar.request(request, signal)) as T;
  }

  /** Sends without waiting, and drops it if there is no sidecar. */
  post(request: Request): void {
    this.sidecar?.send({ type: "request", id: null, request });
  }

  notify(text: string, level: Level): void {
    if (this.ctx.hasUI) this.ctx.ui.notify(text, level);
    else process.stderr.write(`${text}\n`);
  }

  /** False if the session has ended. */
  send(message: Message, options: Parameters<ExtensionAPI["sendMessage"]>[1]): boolean {
    if (!this.#closed) this.pi.sendMessage({ ...message, display: true }, options);
    return !this.#closed;
  }

  /** Shows `value` for as long as the sidecar lives. */
  show<T>(key: string, value: T | null, set: (value: T | undefined) => void): void {
    this.cleanUps.set(key, () => set(undefined));
    if (!this.#closed) set(value ?? undefined);
  }

  /** Pi cannot unregister a tool. */
  deactivate(tools: string[]): void {
    const active = this.pi.getActiveTools();
    if (active.some((it) => tools.includes(it))) this.pi.setActiveTools(active.filter((it) => !tools.includes(it)));
  }

  /** Call it once other extensions have registered their names, and before we do. */
  open(): Promise<void> {
    const commands = this.pi.getCommands().filter(({ source }) => source === "extension");
    const named = [...this.pi.getAllTools(), ...commands.map((it) => ({ ...it, name: `/${it.name}` }))];
    this.#taken = named.map(({ name, sourceInfo }) => [name, sourceInfo]);
    this.#changeover = this.#connect().catch((error: Error) => this.#giveUp(error.message));
    return this.#changeover;
  }

  close(): Promise<void> {
    this.#closed = true;
    this.#forget();
    // A request to kill a command fails only once the sidecar has done that on its way out.
    this.#changeover = this.#sidecar?.close() ?? Promise.resolve();
    return this.#changeover;
  }

  #session(): Session {
    const { sessionManager, cwd, hasUI } = this.ctx;
    const { shellPath, shellCommandPrefix } = this.pi.getSettings();
    return {
      id: sessionManager.getSessionId(),
      cwd,
      file: sessionManager.getSessionFile() ?? null,
      hasUi: hasUI,
      // In a Pi compiled with Bun, the running program is not Node.
      node: process.versions.bun ? "node" : process.execPath,
      shellPath: shellPath?.replace(/^~(?=\/)/, homedir()) || null,
      commandPrefix: shellCommandPrefix || null,
      kept: [...kept(this.ctx)],
      monitors: dataOf(sessionManager.getBranch(), "pi-monitor-state").slice(-RECALLED_MONITOR_ENTRIES),
      taken: this.#taken,
    };
  }

  async #connect(): Promise<void> {
    this.binary = findBinary();
    this.#sidecar = new Sidecar(this.binary, this.ctx.cwd, {
      act: (action, signal) => this.actions[action.type](action as never, signal),
      lost: (reason) => this.#lost(reason),
      isWaitedOn: () => Boolean(this.ifLost.get(false)),
    });
    const ready = await this.#sidecar.hello(this.#session()).catch(() => {});
    if (this.#closed) return;
    if (ready?.version !== VERSION) {
      void this.#sidecar.close();
      throw new Error(`${this.binary} does not answer in this extension's protocol, version ${VERSION}: ${INSTALL}`);
    }
    this.offer = ready.offer;
    this.onChange();
  }

  #giveUp(problem: string): void {
    this.#problem = problem;
    quietly(() => {
      this.onChange();
      this.ctx.ui.setStatus("deckwatch", "deckwatch: off (see /deckwatch)");
      this.notify(`Deckwatch is off: ${problem}.`, "warning");
    });
  }

  #lost(reason: string): void {
    if (!this.offer) return;
    const messages = this.ifLost;
    this.#forget();
    if (this.#restarts++ < MAX_RESTARTS) {
      quietly(() => this.notify(`Deckwatch's sidecar was lost (${reason}) and has been restarted.`, "warning"));
      this.#changeover = this.#connect().catch((error: Error) => this.#giveUp(error.message));
    } else {
      this.#giveUp(`its sidecar was lost ${this.#restarts} times (${reason}): /reload to try again`);
    }
    void this.#changeover.then(() => {
      const message = messages.get(this.offer !== undefined);
      if (message) quietly(() => this.send(message, { triggerTurn: true, deliverAs: "followUp" }));
    });
  }

  #forget(): void {
    this.offer = undefined;
    this.ifLost = new Map();
    for (const cleanUp of this.cleanUps.values()) quietly(cleanUp);
    this.cleanUps.clear();
  }
}

/** For callbacks and timers, where an uncaught error would end Pi. */
export function quietly(work: () => unknown): void {
  try {
    work();
  } catch {
    // The session, or the process in question, is already gone.
  }
}
