// Registering what the engines describe: tools, commands and cards.

import { keyHint, type Theme } from "@earendil-works/pi-coding-agent";
import { type Component, Text } from "@earendil-works/pi-tui";
import type { TSchema } from "typebox";
import { textOf } from "./events.ts";
import type { Link } from "./link.ts";
import type { Description, ToolResult } from "./protocol.ts";

const CARDS = Symbol.for("deckwatch.cards");
const RESULT_LINES = 6;

function card(summary: unknown, text: string, expanded: boolean, theme: Theme, padding: number): Component {
  const title = typeof summary === "string" ? summary : (text.split("\n", 1)[0] ?? "");
  const rest = text.startsWith(title) ? text.slice(title.length).replace(/^\n+/, "") : text;
  const more = expanded ? `\n${rest}` : theme.fg("dim", ` (${keyHint("app.tools.expand", "to expand")})`);
  return new Text(theme.fg("accent", title) + (rest ? more : ""), padding, 0);
}

/** Pi redraws the transcript after /reload before the new sidecar has described its cards, so they are remembered. */
const memory = globalThis as { [CARDS]?: Set<string> };

function registerCards({ pi }: Link, cards: Iterable<string>): void {
  for (const type of cards) {
    memory[CARDS] = (memory[CARDS] ?? new Set<string>()).add(type);
    pi.registerMessageRenderer<{ summary?: unknown }>(type, ({ content, details }, { expanded, outputPad }, theme) =>
      typeof content === "string" ? card(details?.summary, content, expanded, theme, outputPad) : undefined,
    );
    pi.registerEntryRenderer<{ summary?: unknown; text?: unknown }>(type, ({ data }, { expanded }, theme) =>
      typeof data?.text === "string" ? card(data.summary, data.text, expanded, theme, 1) : undefined,
    );
  }
}

/** The first lines of a result. JSON, which is meant for the model, is laid out for a person. */
function resultView(text: string, expanded: boolean, theme: Theme): Component {
  let lines = text.split("\n");
  try {
    const fields = Object.entries(JSON.parse(text));
    lines = fields.map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`);
  } catch {
    // It is plain text.
  }
  const hidden = expanded ? 0 : Math.max(lines.length - RESULT_LINES, 0);
  const more = hidden > 0 ? theme.fg("dim", `\n… ${hidden} more (${keyHint("app.tools.expand", "to expand")})`) : "";
  return new Text(theme.fg("toolOutput", lines.slice(0, lines.length - hidden).join("\n")) + more, 0, 0);
}

function registerTools(link: Link, engine: Description): void {
  // The lookout's `bash` is Pi's own tool with more arguments.
  for (const { name, description, parameters } of engine.tools.filter((tool) => tool.name !== "bash")) {
    link.pi.registerTool({
      name,
      label: name,
      description,
      parameters: parameters as TSchema,
      renderResult: ({ content }, { expanded }, theme) => resultView(textOf(content), expanded, theme),
      async execute(call, args, signal, _onUpdate, ctx) {
        await link.hooks.get(engine.name)?.beforeTool?.(call, name, ctx);
        link.calls.set(call, ctx);
        const result = await link
          .request<ToolResult>({ type: "tool", engine: engine.name, call, name, args }, signal)
          .finally(() => link.calls.get(call) === ctx && link.calls.delete(call));
        return {
          content: [{ type: "text", text: result.text }],
          details: result.details ?? undefined,
          isError: result.isError,
        };
      },
    });
  }
}

function registerCommands(link: Link, engine: Description): void {
  const taken = new Set(link.pi.getCommands().map(({ name }) => name));
  for (const [name, description] of engine.commands) {
    link.pi.registerCommand(taken.has(name) ? `deckwatch-${name}` : name, {
      description,
      async handler(args) {
        try {
          await link.request({ type: "command", engine: engine.name, name, args });
        } catch (error) {
          link.notify((error as Error).message, "warning");
        }
      },
    });
  }
}

/** Keeps Pi in step with the engines that are on. Pi cannot unregister, so lost tools are deactivated. */
export function registerEngines(link: Link): void {
  registerCards(link, memory[CARDS] ?? []);
  const registered = new Map<string, Description>();
  link.onChange = () => {
    for (const engine of link.ready?.engines.filter(({ name }) => !registered.has(name)) ?? []) {
      registered.set(engine.name, engine);
      registerCards(link, engine.cards);
      registerTools(link, engine);
      registerCommands(link, engine);
    }
    const lost = [...registered.values()].filter(({ name }) => !link.isOn(name)).flatMap(({ tools }) => tools);
    const isLost = (name: string): boolean => name !== "bash" && lost.some((tool) => tool.name === name);
    if (lost.length > 0) link.pi.setActiveTools(link.pi.getActiveTools().filter((name) => !isLost(name)));
  };
}
