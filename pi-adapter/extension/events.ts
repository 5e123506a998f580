// Forwarding Pi's events, and applying the engines' reactions.

import { hash } from "node:crypto";
import type { MessageEndEvent } from "@earendil-works/pi-coding-agent";
import type { Link } from "./link.ts";
import type { Reaction, Request, ToolCall } from "./protocol.ts";

const MAX_TEXT = 24_000;
const MAX_ITEMS = 100;
const MAX_DEPTH = 8;
const RECENT_CALLS = 4;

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

/** What a tool, or the sub-agents that it ran, have spent. */
function spending({ role, usage, details }: { role: string; usage?: unknown; details?: unknown }): unknown {
  const children = (details as { results?: unknown } | undefined)?.results;
  const results = (Array.isArray(children) ? children : []).flatMap((it) => (it?.usage ? [{ usage: it.usage }] : []));
  return usage || results.length > 0 ? bounded({ role, usage, details: { results } }) : undefined;
}

function outline(message: MessageEndEvent["message"]): unknown {
  const { role, timestamp } = message;
  if (role === "user") return { role, timestamp, content: clip(textOf(message.content)) };
  if (role === "custom") return { role, timestamp, customType: message.customType, details: bounded(message.details) };
  if (role === "toolResult") return spending(message);
  if (role !== "assistant") return undefined;
  const { usage, stopReason, errorMessage, model, provider } = message;
  const calls = message.content.flatMap((part) => (part.type === "toolCall" ? [bounded(part)] : []));
  return { role, timestamp, usage, stopReason, errorMessage: bounded(errorMessage), model, provider, content: calls };
}

function callOf(event: { toolCallId: string; parentToolCallId?: string; toolName: string; input?: unknown }): ToolCall {
  const { toolCallId: id, parentToolCallId: parent = null, toolName: tool, input } = event;
  return { id, parent, tool, args: bounded(input) };
}

export function forwardEvents(link: Link): void {
  const { pi } = link;
  // A handler that throws would block the tool, so a failed request counts as no reaction.
  const ask = (request: Request, signal?: AbortSignal): Promise<Reaction | undefined> =>
    link.request<Reaction>(request, signal).catch(() => undefined);
  const isPassive = (tool: string): boolean => link.offer?.passiveTools.includes(tool) ?? false;
  const isPoll = (parent: string | undefined): boolean => parent !== undefined && link.pollParents.has(parent);
  const isOurs = (parent: string | undefined): boolean => isPoll(parent) || link.bash.isQuestion(parent);

  pi.on("before_agent_start", async (event) => {
    const options = event.systemPromptOptions;
    const skills = options.skills.map(({ name, filePath }): [string, string] => [name, filePath]);
    const user = event.messageType === "user";
    const text = user ? clip(event.prompt) : "";
    const reaction = await ask({ type: "prompt", user, text, skills, activeTools: pi.getActiveTools() });
    for (const [name, section] of reaction?.guidance ?? []) options.sections[name] = section;
  });

  pi.on("input", ({ source, streamingBehavior }) => {
    if (streamingBehavior && source !== "extension") link.post({ type: "typed" });
  });

  pi.on("agent_start", () => link.post({ type: "agentStart" }));

  pi.on("tool_call", async (event, ctx) => {
    if (link.bash.isQuestion(event.parentToolCallId)) return undefined;
    const request = { type: "toolCall", call: callOf(event), poll: isPoll(event.parentToolCallId) } as const;
    if (isPassive(event.toolName)) return link.post({ ...request, activeTools: null });
    const reaction = await ask({ ...request, activeTools: pi.getActiveTools() }, request.poll ? undefined : ctx.signal);
    return reaction?.block ? { block: true, reason: reaction.block } : undefined;
  });

  let recent: string[] = [];
  pi.on("tool_result", async (event, ctx) => {
    if (isOurs(event.parentToolCallId)) return undefined;
    const [call, passive] = [callOf(event), isPassive(event.toolName)];
    // A file or an image is not forwarded, but what tells it from another is.
    const isText = !passive && event.content.every(({ type }) => type === "text");
    const text = isText ? clip(textOf(event.content)) : hash("sha1", JSON.stringify(event.content));
    const request = { type: "toolResult", call, isError: event.isError, isPassive: passive, text } as const;
    // Only a call that repeats a recent one can be part of a loop, so no other read waits for us.
    const key = JSON.stringify([call.tool, call.args]);
    const isRepeat = recent.includes(key);
    if (!call.parent) recent = [key, ...recent].slice(0, RECENT_CALLS);
    if (passive && !isRepeat) return link.post(request);
    const reaction = await ask(request, ctx.signal);
    if (!reaction?.messages.length) return undefined;
    const hints = reaction.messages.map((it) => ({
      type: "text" as const,
      text: `\n${it.content}`,
      ...(it.details as object),
    }));
    return { content: [...event.content, ...hints], structuredContent: event.structuredContent };
  });

  pi.on("tool_execution_end", (event) => {
    if (isOurs(event.parentToolCallId)) return;
    // What a successful read returned is the file itself, which no engine needs.
    const text = isPassive(event.toolName) && !event.isError ? "" : clip(textOf(event.result?.content));
    link.post({ type: "toolEnd", call: callOf(event), isError: event.isError, text });
  });

  pi.on("message_end", ({ message }) => {
    const outlined = outline(message);
    if (outlined) link.post({ type: "message", message: outlined });
  });

  // A tool, or the limit on a reply's length, can end a turn too.
  pi.on("agent_end", async ({ messages }, { signal }) => {
    const reason = messages.findLast((message) => message.role === "assistant")?.stopReason;
    if (reason && reason !== "aborted" && reason !== "error") await ask({ type: "stopped" }, signal);
  });

  pi.on("agent_before_settle", async ({ outcome, entries }) => {
    if (outcome !== "completed") return undefined;
    // Print mode waits here, and the next sidecar takes up the waits of one that dies.
    const reaction = (await ask({ type: "beforeSettle" })) ?? (await ask({ type: "beforeSettle" }));
    if (!reaction?.messages.length) return undefined;
    const drafts = reaction.messages.map((message) => ({ type: "custom_message", ...message, display: true }) as const);
    return { entries: [...entries, ...drafts], ...(reaction.resume && { continue: true }) };
  });

  let hasGivenUp = false;
  pi.on("agent_settled", async ({ aborted }, { mode }) => {
    const reaction = await ask({ type: "settled", aborted });
    if (!reaction || reaction.hasGivenUp === hasGivenUp || (mode !== "print" && mode !== "json")) return;
    hasGivenUp = reaction.hasGivenUp;
    process.exitCode = hasGivenUp ? 1 : 0;
  });

  pi.on("session_tree", () => link.post({ type: "tree" }));
}
