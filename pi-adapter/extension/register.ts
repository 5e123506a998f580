// Registering what the engines describe: tools, commands and cards.

import { keyHint, type Theme } from "@earendil-works/pi-coding-agent";
import { type Component, Text } from "@earendil-works/pi-tui";
import type { TSchema } from "typebox";
import type { Link } from "./link.ts";
import type { Description, ToolResult } from "./protocol.ts";

function card(summary: unknown, text: string, expanded: boolean, theme: Theme, padding: number): Component {
  const title = typeof summary === "string" ? summary : (text.split("\n", 1)[0] ?? "");
  const rest = text.startsWith(title) ? text.slice(title.length).replace(/^\n+/, "") : text;
  const more = expanded ? `\n${rest}` : theme.fg("dim", ` (${keyHint("app.tools.expand", "to expand")})`);
  return new Text(theme.fg("accent", title) + (rest ? more : ""), padding, 0);
}

function registerCards({ pi }: Link, { cards }: Description): void {
  for (const type of cards) {
    pi.registerMessageRenderer<{ summary?: unknown }>(type, ({ content, details }, { expanded, outputPad }, theme) =>
      typeof content === "string" ? card(details?.summary, content, expanded, theme, outputPad) : undefined,
    );
    pi.registerEntryRenderer<{ summary?: unknown; text?: unknown }>(type, ({ data }, { expanded }, theme) =>
      typeof data?.text === "string" ? card(data.summary, data.text, expanded, theme, 1) : undefined,
    );
  }
}

function registerTools(link: Link, engine: Description): void {
  // The lookout's `bash` is Pi's own tool with more arguments.
  for (const { name, description, parameters } of engine.tools.filter((tool) => tool.name !== "bash")) {
    link.pi.registerTool({
      name,
      label: name,
      description,
      parameters: parameters as TSchema,
      async execute(call, args, signal, _onUpdate, ctx) {
        await link.hooks.get(engine.name)?.beforeTool?.(call, name, ctx);
        const result = await link.request<ToolResult>({ type: "tool", engine: engine.name, call, name, args }, signal);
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
  const registered = new Map<string, Description>();
  link.onChange = () => {
    for (const engine of link.ready?.engines.filter(({ name }) => !registered.has(name)) ?? []) {
      registered.set(engine.name, engine);
      registerCards(link, engine);
      registerTools(link, engine);
      registerCommands(link, engine);
    }
    const lost = [...registered.values()].filter(({ name }) => !link.isOn(name)).flatMap(({ tools }) => tools);
    const isLost = (name: string): boolean => name !== "bash" && lost.some((tool) => tool.name === name);
    if (lost.length > 0) link.pi.setActiveTools(link.pi.getActiveTools().filter((name) => !isLost(name)));
  };
}
