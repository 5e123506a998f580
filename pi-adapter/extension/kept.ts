// The values that outlive a sidecar, as entries of the session.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";

const ENTRY = "deckwatch-kept";
/** On the global object, since a fork loads this module afresh. */
const AT_SHUTDOWN = Symbol.for("deckwatch.kept");
const shared = globalThis as { [AT_SHUTDOWN]?: Map<string, unknown> };

export function keep(pi: ExtensionAPI, key: string, value: unknown): void {
  pi.appendEntry(ENTRY, [key, value]);
}

export function kept(ctx: ExtensionContext): Map<string, unknown> {
  const entries = ctx.sessionManager.getEntries();
  return new Map(
    entries.flatMap((it) => (it.type === "custom" && it.customType === ENTRY ? [it.data as [string, unknown]] : [])),
  );
}

/** A fork goes back in the conversation, but the files and the user's choices stay as they are now. */
export function keepAcrossForks(pi: ExtensionAPI): void {
  pi.on("session_shutdown", (_, ctx) => {
    shared[AT_SHUTDOWN] = kept(ctx);
  });
  pi.on("session_start", ({ reason }, ctx) => {
    if (reason !== "fork") return;
    const copied = kept(ctx);
    for (const [key, value] of shared[AT_SHUTDOWN] ?? []) {
      if ((copied.get(key) ?? null) !== value) keep(pi, key, value);
    }
  });
}
