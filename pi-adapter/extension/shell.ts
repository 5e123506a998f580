// Pi's `bash`: whose it is, and what the permission hooks on it say to a command of ours.

import { AsyncLocalStorage } from "node:async_hooks";
import { homedir } from "node:os";
import {
  type BashOperations,
  createBashToolDefinition,
  createLocalBashOperations,
  type ExtensionAPI,
  type ExtensionToolContext,
} from "@earendil-works/pi-coding-agent";
import { textOf } from "./events.ts";
import type { Shell, Tool, Verdict } from "./protocol.ts";

type Execute = ReturnType<typeof createBashToolDefinition>["execute"];
/** Runs a call by giving `run` the operations to use. */
type Supervisor = (
  call: string,
  args: unknown,
  local: BashOperations,
  run: (operations: BashOperations) => ReturnType<Execute>,
) => ReturnType<Execute>;

/** A `bash` call that is made only to pass the hooks. `command` is set if it gets through. */
interface Question {
  parent: string;
  command?: string;
}

/** A nested call's id is its parent's, a slash and a number. */
export function parentOf(call: string): string | undefined {
  return /^(.*)\/\d+$/s.exec(call)?.[1];
}

export class Bash {
  supervisor: Supervisor = (_call, _args, local, run) => run(local);
  readonly #pi: ExtensionAPI;
  /** Some providers repeat ids, so an id alone does not tell a question from a monitor's poll. */
  readonly #question = new AsyncLocalStorage<Question>();
  #ownPath: string | undefined;

  constructor(pi: ExtensionAPI) {
    this.#pi = pi;
  }

  get state(): Shell {
    const source = this.#source();
    const isLocal = !source || source.source === "builtin" || source.path === this.#ownPath;
    const owner = isLocal ? null : source.origin === "package" ? source.source : source.path;
    return { isActive: this.#pi.getActiveTools().includes("bash"), owner };
  }

  /** Puts ours in place of Pi's own, with `extra`'s arguments. Another extension's is left alone. */
  takeOver(cwd: string, extra?: Tool): void {
    if (this.#source()?.source !== "builtin") return;
    const bash = createBashToolDefinition(cwd);
    const more = (extra?.parameters as { properties: object } | undefined)?.properties;
    const active = this.#pi.getActiveTools();
    this.#pi.registerTool({
      ...bash,
      description: extra ? `${bash.description} ${extra.description}` : bash.description,
      parameters: { ...bash.parameters, properties: { ...bash.parameters.properties, ...more } },
      execute: this.#execute,
    });
    // Registering activates a tool, and the user may have turned this one off.
    if (!active.includes("bash")) this.#pi.setActiveTools(active);
    this.#ownPath = this.#source()?.path;
  }

  /** Whether the present event is about a question, which is no work of the agent's. */
  isQuestion(parent: string | undefined): boolean {
    return parent !== undefined && this.#question.getStore()?.parent === parent;
  }

  /** Makes a `bash` call from tool call `parent` that meets every hook, and runs nothing. */
  async askHooks(parent: string, ctx: ExtensionToolContext, command: string, signal: AbortSignal): Promise<Verdict> {
    this.takeOver(ctx.cwd);
    if (!this.state.isActive || this.state.owner) return { blocked: "bash is no longer Pi's own" };
    const question: Question = { parent };
    const { result } = await this.#question.run(question, () => ctx.executeTool("bash", { command }, { signal }));
    return question.command === undefined ? { blocked: textOf(result.content) } : { allowed: question.command };
  }

  #source() {
    return this.#pi.getAllTools().find(({ name }) => name === "bash")?.sourceInfo;
  }

  readonly #execute: Execute = async (call, args, signal, onUpdate, ctx) => {
    const question = this.#question.getStore();
    if (question && this.isQuestion(parentOf(call))) {
      question.command = args.command;
      return { content: [{ type: "text", text: "It will run in the background." }], details: undefined };
    }
    const { shellPath, shellCommandPrefix: commandPrefix } = this.#pi.getSettings();
    const local = createLocalBashOperations({ shellPath: shellPath?.replace(/^~(?=\/)/, homedir()) });
    return this.supervisor(call, args, local, (operations) =>
      createBashToolDefinition(ctx.cwd, { operations, commandPrefix }).execute(call, args, signal, onUpdate, ctx),
    );
  };
}
