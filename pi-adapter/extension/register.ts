// Registering what the engines describe: tools, commands and cards.

import { keyHint, type Theme } from "@earendil-works/pi-coding-agent";
import { type Component, Text } from "@earendil-works/pi-tui";
import type { TSchema } from "typebox";
import { textOf } from "./events.ts";
import { processWide } from "./kept.ts";
import { type Link, quietly } from "./link.ts";
import type { Offer, Tool, ToolResult } from "./protocol.ts";
import { parentOf } from "./shell.ts";

const RESULT_LINES = 6;

function card(summary: unknown, text: string, expanded: boolean, theme: Theme, padding: number): Component {
  const title = typeof summary === "string" ? summary : (text.split("\n", 1)[0] ?? "");
  const rest = text.startsWith(title) ? text.slice(title.length).replace(/^\n+/, "") : text;
  const more = expanded ? `\n${rest}` : theme.fg("dim", ` (${keyHint("app.tools.expand", "to expand")})`);
  return new Text(theme.fg("accent", title) + (rest ? more : ""), padding, 0);
}

/** Pi redraws the transcript after /reload before the new sidecar has described its cards, so they are remembered. */
const knownCards = processWide("deckwatch.cards", () => new Set<string>());

function registerCards({ pi }: Link, cards: Iterable<string>): void {
  for (const type of cards) {
    knownCards.add(type);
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

function registerTool(link: Link, { name, description, parameters }: Tool): void {
  link.pi.registerTool({
    name,
    label: name,
    description,
    parameters: parameters as TSchema,
    renderResult: ({ content }, { expanded }, theme) => resultView(textOf(content), expanded, theme),
    async execute(id, args, signal, _onUpdate, ctx) {
      link.calls.set(id, ctx);
      const { text, details, isError } = await link
        .request<ToolResult>({ type: "tool", call: { id, parent: parentOf(id) ?? null, tool: name, args } }, signal)
        .finally(() => link.calls.get(id) === ctx && link.calls.delete(id));
      return { content: [{ type: "text", text }], details: details ?? undefined, isError };
    },
  });
}

function registerCommand(link: Link, name: string, description: string, run: (args: string) => Promise<void>): void {
  const handler = (args: string): Promise<void> => run(args).catch((it: Error) => link.notify(it.message, "warning"));
  link.pi.registerCommand(name, { description, handler });
}

/** Gives the function that brings Pi in step with the sidecar, whenever that is ready or gone for good. */
export function registerOffer(link: Link): () => void {
  registerCards(link, knownCards);
  registerCommand(link, "deckwatch", "Show the state of each Deckwatch engine, and the binary in use", async () => {
    const states = await link.request<string[]>({ type: "states" });
    link.notify([...states, `binary   ${link.binary} (process ${link.sidecar?.pid})`].join("\n"), "info");
  });
  link.pi.on("before_agent_start", () => quietly(() => link.deactivate(link.offer?.supersededTools ?? [])));

  let registered: Offer | undefined;
  return () => {
    const { offer } = link;
    link.deactivate(offer ? offer.supersededTools : (registered?.tools.map(({ name }) => name) ?? []));
    if (!offer || registered) return;
    registered = offer;
    registerCards(link, offer.cards);
    for (const tool of offer.tools) registerTool(link, tool);
    if (offer.lookout) link.bash.takeOver(link.ctx.cwd, offer.lookout);
    const taken = new Set(link.pi.getCommands().map(({ name }) => name));
    for (const [name, description] of offer.commands) {
      const run = (args: string): Promise<void> => link.request({ type: "command", name, args });
      registerCommand(link, taken.has(name) ? `deckwatch-${name}` : name, description, run);
    }
  };
}
