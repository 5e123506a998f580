// Forwarding Pi's events, and applying the engines' reactions.

import type { MessageEndEvent } from "@earendil-works/pi-coding-agent";
import type { Link } from "./link.ts";
import type { Event, Reaction } from "./protocol.ts";

const MAX_TEXT = 24_000;
const MAX_ITEMS = 100;
const MAX_DEPTH = 8;

/** Keeps whole lines from both ends, since a cut inside a line could leave half a secret unrecognised. */
function clip(text: string): string {
  if (text.length <= MAX_TEXT) return text;
  const head = text.slice(0, text.lastIndexOf("\n", MAX_TEXT / 2) + 1);
  const tailStart = text.indexOf("\n", text.length - MAX_TEXT / 2);
  return `${head}[…clipped (${text.length} characters in all)…]${tailStart < 0 ? "" : text.slice(tailStart)}`;
}

function bounded(value: unknown, depth = 0): unknown {
  if (typeof value === "string") return clip(value);
  if (typeof value !== "object" || value === null) return value ?? null;
  if (depth >= MAX_DEPTH) return null;
  if (Array.isArray(value)) return value.slice(0, MAX_ITEMS).map((item) => bounded(item, depth + 1));
  const fields = Object.entries(value).slice(0, MAX_ITEMS);
  return Object.fromEntries(fields.map(([name, field]) => [name, bounded(field, depth + 1)]));
}

/** The text of a message or a result, without its images. */
export function textOf(content: unknown): string {
  if (!Array.isArray(content)) return typeof content === "string" ? content : "";
  return content.flatMap((part: { text?: unknown }) => (typeof part?.text === "string" ? [part.text] : [])).join("\n");
}

function outline(message: MessageEndEvent["message"]): unknown {
  const { role, timestamp } = message;
  if (role === "user") return { role, timestamp, content: clip(textOf(message.content)) };
  if (role === "custom") return { role, timestamp, customType: message.customType, details: bounded(message.details) };
  if (role !== "assistant") return undefined;
  const { usage, stopReason, errorMessage, model } = message;
  const calls = message.content.flatMap((part) => (part.type === "toolCall" ? [bounded(part)] : []));
  return { role, timestamp, usage, stopReason, errorMessage: bounded(errorMessage), model, content: calls };
}

export function forwardEvents(link: Link): void {
  const { pi } = link;
  const tell = (event: Event): void => link.post({ type: "event", event });
  // A handler that throws would block the tool, so a failed request counts as no reaction.
  const ask = (event: Event, signal?: AbortSignal): Promise<Reaction | undefined> =>
    link.request<Reaction>({ type: "event", event }, signal).catch(() => undefined);
  const isPassive = (tool: string): boolean => link.ready?.passiveTools.includes(tool) ?? false;
  const isPoll = (parent: string | undefined): boolean => parent !== undefined && link.pollParents.has(parent);

  pi.on("before_agent_start", async (event) => {
    const options = event.systemPromptOptions;
    const skills = options.skills.map(({ name, filePath }) => ({ name, filePath }));
    const user = event.messageType === "user";
    const text = user ? clip(event.prompt) : "";
    const reaction = await ask({ type: "prompt", user, text, skills, activeTools: pi.getActiveTools() });
    for (const [name, section] of reaction?.guidance ?? []) options.sections[name] = section;
  });

  pi.on("agent_start", () => tell({ type: "agentStart" }));

  pi.on("tool_call", async ({ toolCallId: id, parentToolCallId: parent, toolName: tool, input }, ctx) => {
    if (link.bash.isQuestion(parent)) return undefined;
    const poll = isPoll(parent);
    const call = { type: "toolCall", id, parent: parent ?? null, poll, tool, args: bounded(input) } as const;
    if (isPassive(tool)) return tell({ ...call, activeTools: [] });
    const reaction = await ask({ ...call, activeTools: pi.getActiveTools() }, poll ? undefined : ctx.signal);
    return reaction?.block ? { block: true, reason: reaction.block } : undefined;
  });

  pi.on("tool_result", async (event, ctx) => {
    const { toolCallId: id, parentToolCallId: parent, toolName: tool, isError, content, structuredContent } = event;
    if (isPassive(tool) || isPoll(parent) || link.bash.isQuestion(parent)) return undefined;
    const args = bounded(event.input);
    const reaction = await ask({ type: "toolResult", id, parent: parent ?? null, tool, args, isError }, ctx.signal);
    if (!reaction?.append.length) return undefined;
    const hints = reaction.append.map((text) => ({ type: "text", text: `\n${text}` }) as const);
    return { content: [...content, ...hints], structuredContent };
  });

  pi.on("tool_execution_end", ({ toolCallId: id, parentToolCallId: parent, toolName: tool, isError, result }) => {
    if (isPoll(parent) || link.bash.isQuestion(parent)) return;
    // What a successful read returned is the file itself, which no engine needs.
    const text = isPassive(tool) && !isError ? "" : clip(textOf(result?.content));
    tell({ type: "toolEnd", id, parent: parent ?? null, tool, isError, text });
  });

  pi.on("message_end", ({ message }) => {
    const outlined = outline(message);
    if (outlined) tell({ type: "message", message: outlined });
  });

  pi.on("agent_end", async ({ messages }, ctx) => {
    const stopReason = messages.findLast((message) => message.role === "assistant")?.stopReason ?? null;
    await ask({ type: "agentEnd", stopReason }, ctx.signal?.aborted ? undefined : ctx.signal);
  });

  pi.on("agent_before_settle", async ({ outcome, entries }) => {
    const reaction = await ask({ type: "beforeSettle", outcome });
    if (!reaction?.messages.length) return undefined;
    const drafts = reaction.messages.map((message) => ({ type: "custom_message", ...message, display: true }) as const);
    return { entries: [...entries, ...drafts], ...(reaction.resume && { continue: true }) };
  });

  pi.on("agent_settled", async ({ aborted }) => void (await ask({ type: "settled", aborted })));

  pi.on("session_tree", () => tell({ type: "tree" }));
}
