// Showing the model one line in place of a failure that a later run has cleared.

import type { ContextEvent, ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { dataOf } from "./kept.ts";
import type { Actions } from "./link.ts";

const ENTRY = "sentinel-cleared";
/** In sessions of the first release, a hint names its check only in its text. */
const EARLY_HINT = /^\n\[sentinel\] Hint: `(.+?)` fails/;

type AgentMessage = ContextEvent["messages"][number];
type Cleared = { check: string; text: string; at: number };

function collapsed(message: AgentMessage, cleared: Map<unknown, Cleared>): AgentMessage {
  if (message.role !== "custom" && message.role !== "toolResult") return message;
  const standIn = (check: unknown, at: number): string | undefined => {
    const later = cleared.get(check);
    return later && at <= later.at ? later.text : undefined;
  };
  if (message.role === "custom" ? message.customType === "sentinel" : message.toolName === "sentinel_verify") {
    const { step, at } = (message.details ?? {}) as { step?: string; at?: number };
    const text = standIn(step, at ?? message.timestamp);
    if (text) return { ...message, content: [{ type: "text", text }] };
  }
  if (message.role === "custom") return message;
  const content = message.content.map((part, index) => {
    // The first part is the tool's own output, which is never altered.
    if (index === 0 || part.type !== "text") return part;
    const text = standIn("step" in part ? part.step : EARLY_HINT.exec(part.text)?.[1], message.timestamp);
    return text ? ({ type: "text", text: `\n${text}` } as const) : part;
  });
  return { ...message, content };
}

export function collapseSuperseded(pi: ExtensionAPI): Actions["supersede"] {
  pi.on("context", ({ messages }, ctx) => {
    const cleared = new Map(dataOf<Cleared>(ctx.sessionManager.getBranch(), ENTRY).map((it) => [it.check, it]));
    return cleared.size > 0 ? { messages: messages.map((message) => collapsed(message, cleared)) } : undefined;
  });
  return ({ check, text }) => pi.appendEntry(ENTRY, { check, text, at: Date.now() });
}
