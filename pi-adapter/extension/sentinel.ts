// Pi's mechanics for the sentinel engine: project trust, and collapsing failures that are superseded.

import type { ContextEvent, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Link, quietly } from "./link.ts";
import { loadConfig } from "./sentinel-config.ts";
import type { SentinelAction } from "./sentinel-protocol.ts";
import { trustOf } from "./trust.ts";

const CLEARED_ENTRY = "sentinel-cleared";
const HINT = /^\n\[sentinel\] Hint: `(.+?)` fails/;

type AgentMessage = ContextEvent["messages"][number];
type Cleared = { check: string; text: string; at: number };
/** Gives the text that stands in for a failure of `check` that was reported at `at`, if any. */
type Replacer = (check: string, at: number) => string | undefined;

function collapsed(message: AgentMessage, replace: Replacer): AgentMessage {
  if (message.role !== "custom" && message.role !== "toolResult") return message;
  const { step, at } = (message.details ?? {}) as { step?: unknown; at?: unknown };
  const isOurs = message.role === "custom" ? message.customType === "sentinel" : message.toolName === "sentinel_verify";
  if (isOurs && typeof step === "string") {
    const text = replace(step, typeof at === "number" ? at : message.timestamp);
    return text ? { ...message, content: [{ type: "text", text }] } : message;
  }
  if (message.role === "custom") return message;
  // The first part is the tool's own output, which is never altered.
  const content = message.content.map((part, index) => {
    const check = index > 0 && part.type === "text" ? HINT.exec(part.text)?.[1] : undefined;
    const text = check && replace(check, message.timestamp);
    return text ? ({ type: "text", text: `\n${text}` } as const) : part;
  });
  return { ...message, content };
}

export function bindSentinel(link: Link): void {
  const { pi } = link;
  const cleared = new Map<string, Cleared>();

  const restore = (ctx: ExtensionContext): void => {
    cleared.clear();
    for (const entry of ctx.sessionManager.getBranch()) {
      if (entry.type !== "custom" || entry.customType !== CLEARED_ENTRY) continue;
      const data = entry.data as Cleared;
      cleared.set(data.check, data);
    }
  };
  pi.on("session_start", (_, ctx) => quietly(() => restore(ctx)));
  pi.on("session_tree", (_, ctx) => quietly(() => restore(ctx)));

  const hasOpenFailure = (check: string): boolean => {
    const since = cleared.get(check)?.at ?? 0;
    let found = false;
    const note: Replacer = (failed, at) => {
      found ||= failed === check && at > since;
      return undefined;
    };
    for (const entry of link.ctx.sessionManager.getBranch()) {
      if (entry.type === "message") collapsed(entry.message, note);
      if (entry.type === "custom_message") {
        collapsed({ ...entry, role: "custom", timestamp: Date.parse(entry.timestamp) }, note);
      }
    }
    return found;
  };

  const clear = (check: string, text: string): void => {
    if (!hasOpenFailure(check)) return;
    const data = { check, text, at: Date.now() };
    cleared.set(check, data);
    pi.appendEntry(CLEARED_ENTRY, data);
  };

  pi.on("context", ({ messages }) => {
    if (cleared.size === 0) return undefined;
    const replace: Replacer = (check, at) => {
      const later = cleared.get(check);
      return later && at <= later.at ? later.text : undefined;
    };
    return { messages: messages.map((message) => collapsed(message, replace)) };
  });

  link.hooks.set("sentinel", {
    act(payload, signal) {
      const action = payload as SentinelAction;
      switch (action.type) {
        case "trust":
          return trustOf(link.ctx);
        case "load":
          return loadConfig(link.ctx.cwd, action.file, signal);
        case "cleared":
          return clear(action.check, action.text);
      }
    },
  });
}
