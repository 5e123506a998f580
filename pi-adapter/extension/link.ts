// A session's connection to the engines: starting the sidecar, restarting it, and acting for it.

import { homedir } from "node:os";
import type { ExtensionAPI, ExtensionContext, ExtensionToolContext, SourceInfo } from "@earendil-works/pi-coding-agent";
import { findBinary, INSTALL } from "./binary.ts";
import { keep, kept } from "./kept.ts";
import { type Action, type Level, type Message, type Request, type Taken, VERSION } from "./protocol.ts";
import { Bash } from "./shell.ts";
import { type Ready, Sidecar } from "./sidecar.ts";

const MAX_RESTARTS = 3;
const STATUS_KEY = "deckwatch";

/** What an engine's own TypeScript can hook into. */
export interface EngineHooks {
  /** Answers an `Action::Engine`. */
  act?(payload: unknown, signal: AbortSignal): Promise<unknown> | unknown;
  /** Sees a call of one of the engine's tools, with Pi's context, before the sidecar does. */
  beforeTool?(call: string, name: string, ctx: ExtensionToolContext): Promise<void> | void;
  /** The engine is on in a new sidecar: at the start, and after each restart. */
  started?(description: Ready["engines"][number]): void;
  /** The engine's sidecar is gone, or the engine failed. */
  stopped?(): void;
}

export class Link {
  readonly pi: ExtensionAPI;
  readonly bash: Bash;
  /** The calls of our tools that are running, by id. */
  readonly calls = new Map<string, ExtensionToolContext>();
  readonly hooks = new Map<string, EngineHooks>();
  /** Ids of tool calls whose nested calls are a monitor's polls. */
  readonly pollParents = new Set<string>();
  /** Valid from `session_start` on. */
  ctx!: ExtensionContext;
  ready: Ready | undefined;
  binary: string | undefined;
  /** Why there is no sidecar, with the fix. */
  problem: string | undefined;
  onChange: () => void = () => {};
  #sidecar: Sidecar | undefined;
  /** Resolves when a sidecar that is starting or closing has done so. */
  #changeover: Promise<void> = Promise.resolve();
  #restarts = 0;
  #closed = false;
  #taken: Taken[] = [];
  readonly #waits = new Map<string, { engine: string; ifLost: Message }>();
  readonly #shown = new Map<string, () => void>();

  constructor(pi: ExtensionAPI) {
    this.pi = pi;
    this.bash = new Bash(pi);
  }

  get sidecar(): Sidecar | undefined {
    return this.ready && this.#sidecar;
  }

  isOn(engine: string): boolean {
    return this.ready?.engines.some(({ name }) => name === engine) ?? false;
  }

  /** Rejects if there is no sidecar, or it fails. */
  async request<T>(request: Request, signal?: AbortSignal): Promise<T> {
    if (!this.ready) await this.#changeover;
    if (!this.sidecar) throw new Error(`Deckwatch is off: ${this.problem ?? "the session has ended"}`);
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

  /** Call it once other extensions have registered their names, and before we do. */
  open(): Promise<void> {
    const taken = (name: string, { origin, source, path, scope }: SourceInfo): Taken[] => {
      const isPackage = origin === "package" && scope !== "temporary";
      return source === "builtin"
        ? []
        : [{ name, owner: isPackage ? source : path, isPackage, isLocal: scope === "project" }];
    };
    const commands = this.pi.getCommands().filter(({ source }) => source === "extension");
    this.#taken = [
      ...this.pi.getAllTools().flatMap(({ name, sourceInfo }) => taken(name, sourceInfo)),
      ...commands.flatMap(({ name, sourceInfo }) => taken(`/${name}`, sourceInfo)),
    ];
    this.#changeover = this.#connect();
    return this.#changeover;
  }

  async close(): Promise<void> {
    this.#closed = true;
    const sidecar = this.#sidecar;
    this.#forget();
    // A request to kill a command fails only once the sidecar has done that on its way out.
    this.#changeover = sidecar?.close() ?? Promise.resolve();
    await this.#changeover;
  }

  async #connect(): Promise<void> {
    const { ctx } = this;
    try {
      this.binary = findBinary();
      const { shellPath, shellCommandPrefix } = this.pi.getSettings();
      const session = {
        id: ctx.sessionManager.getSessionId(),
        cwd: ctx.cwd,
        file: ctx.sessionManager.getSessionFile() ?? null,
        hasUi: ctx.hasUI,
        shellPath: shellPath?.replace(/^~(?=\/)/, homedir()) || null,
        commandPrefix: shellCommandPrefix || null,
        kept: [...kept(ctx)],
      };
      this.#sidecar = new Sidecar(this.binary, ctx.cwd, {
        act: (action, signal) => this.#act(action, signal),
        lost: (reason) => this.#lost(reason),
        isWaitedOn: () => this.#waits.size > 0,
      });
      const ready = await this.#sidecar
        .hello({ type: "hello", version: VERSION, session, taken: this.#taken })
        .catch(() => {});
      if (this.#closed) return;
      if (ready?.version !== VERSION) {
        void this.#sidecar.close();
        throw new Error(`${this.binary} does not answer in this extension's protocol, version ${VERSION}: ${INSTALL}`);
      }
      this.ready = ready;
      this.onChange();
      for (const engine of ready.engines) this.hooks.get(engine.name)?.started?.(engine);
    } catch (error) {
      this.#giveUp((error as Error).message);
    }
  }

  #giveUp(problem: string): void {
    this.problem = problem;
    quietly(() => {
      this.onChange();
      this.ctx.ui.setStatus(STATUS_KEY, "deckwatch: off (see /deckwatch)");
      this.notify(`Deckwatch is off: ${problem}.`, "warning");
    });
  }

  #lost(reason: string): void {
    if (!this.ready) return;
    this.#forget();
    if (this.#restarts++ < MAX_RESTARTS) {
      quietly(() => this.notify(`Deckwatch's sidecar was lost (${reason}) and has been restarted.`, "warning"));
      this.#changeover = this.#connect();
    } else {
      this.#giveUp(`its sidecar was lost ${this.#restarts} times (${reason}): /reload to try again`);
    }
    void this.#changeover.then(() => this.#wakeForLostWaits(() => true));
  }

  #forget(): void {
    const engines = this.ready?.engines ?? [];
    this.ready = undefined;
    for (const { name } of engines) quietly(() => this.hooks.get(name)?.stopped?.());
    for (const clear of this.#shown.values()) quietly(clear);
    this.#shown.clear();
  }

  /** One message for all of them, since each queued message costs the agent a turn. */
  #wakeForLostWaits(isLost: (engine: string) => boolean): void {
    const lost = [...this.#waits].filter(([, { engine }]) => isLost(engine));
    for (const [id] of lost) this.#waits.delete(id);
    const messages = lost.map(([, { ifLost }]) => ifLost);
    const [first] = messages;
    if (!first || this.#closed) return;
    const content = messages.map((message) => message.content).join("\n\n");
    const message = { ...first, content, details: messages.length === 1 ? first.details : {}, display: true };
    quietly(() => this.pi.sendMessage(message, { triggerTurn: true, deliverAs: "followUp" }));
  }

  #act(action: Action, signal: AbortSignal): unknown {
    const { ui } = this.ctx;
    switch (action.type) {
      case "status":
        this.#shown.set(`status ${action.key}`, () => ui.setStatus(action.key, undefined));
        return this.#closed || ui.setStatus(action.key, action.text ?? undefined);
      case "widget":
        this.#shown.set(`widget ${action.key}`, () => ui.setWidget(action.key, undefined));
        return this.#closed || ui.setWidget(action.key, action.lines ?? undefined);
      case "notify":
        return this.notify(action.text, action.level);
      case "send": {
        const wake = { triggerTurn: true, deliverAs: "followUp" } as const;
        const options = { wake, show: { triggerTurn: false }, nextPrompt: { deliverAs: "nextTurn" } } as const;
        return this.#closed || this.pi.sendMessage({ ...action.message, display: true }, options[action.delivery]);
      }
      case "entry":
        return this.pi.appendEntry(action.customType, action.data);
      case "keep":
        return keep(this.pi, action.key, action.value);
      case "select":
        return ui.select(action.title, action.options, { signal });
      case "confirm":
        return ui.confirm(action.title, action.text, { signal });
      case "shell":
        return this.bash.state;
      case "askHooks": {
        const caller = this.calls.get(action.call);
        return caller && this.bash.askHooks(action.call, caller, action.command, signal);
      }
      case "engine":
        return this.hooks.get(action.engine)?.act?.(action.payload, signal);
      case "wait": {
        const { engine, id, ifLost } = action;
        return ifLost ? this.#waits.set(`${engine} ${id}`, { engine, ifLost }) : this.#waits.delete(`${engine} ${id}`);
      }
      case "failed":
        if (this.ready) this.ready.engines = this.ready.engines.filter(({ name }) => name !== action.engine);
        this.hooks.get(action.engine)?.stopped?.();
        this.onChange();
        return this.#wakeForLostWaits((engine) => engine === action.engine);
    }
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
