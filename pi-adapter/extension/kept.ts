// The values that outlive a sidecar, or this module.

import type { ExtensionAPI, ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";

const ENTRY = "deckwatch-kept";

/** A value on the global object, since `/reload` and a fork load every module afresh. */
export function processWide<T>(name: string, make: () => T): T {
  const slots = globalThis as Record<symbol, unknown>;
  slots[Symbol.for(name)] ??= make();
  return slots[Symbol.for(name)] as T;
}

/** The data of the custom entries of one `type`. */
export function dataOf<T>(entries: SessionEntry[], type: string): T[] {
  return entries.flatMap((it) => (it.type === "custom" && it.customType === type ? [it.data as T] : []));
}

export function keep(pi: ExtensionAPI, key: string, value: unknown): void {
  pi.appendEntry(ENTRY, [key, value]);
}

export function kept(ctx: ExtensionContext): Map<string, unknown> {
  return new Map(dataOf<[string, unknown]>(ctx.sessionManager.getEntries(), ENTRY));
}

/** A fork goes back in the conversation, but the files and the user's choices stay as they are now. */
export function keepAcrossForks(pi: ExtensionAPI): void {
  const last = processWide("deckwatch.last-session", () => ({ values: new Map<string, unknown>() }));
  pi.on("session_shutdown", (_, ctx) => void Object.assign(last, { values: kept(ctx) }));
  pi.on("session_start", ({ reason }, ctx) => {
    if (reason !== "fork") return;
    const copied = kept(ctx);
    for (const [key, value] of last.values) if ((copied.get(key) ?? null) !== value) keep(pi, key, value);
  });
}
