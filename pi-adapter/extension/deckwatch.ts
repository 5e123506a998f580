// Deckwatch for Pi. This side forwards events and performs actions; every rule is in the sidecar.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { forwardEvents } from "./events.ts";
import { keepAcrossForks } from "./kept.ts";
import { Link, quietly } from "./link.ts";
import { bindLookout } from "./lookout.ts";
import { bindMonitor } from "./monitor.ts";
import { registerEngines } from "./register.ts";
import { bindSentinel } from "./sentinel.ts";
import { wasAsked } from "./trust.ts";
import { bindWatch } from "./watch.ts";

export default function deckwatch(pi: ExtensionAPI): void {
  const link = new Link(pi);
  registerEngines(link);
  forwardEvents(link);
  keepAcrossForks(pi);
  for (const bind of [bindLookout, bindWatch, bindMonitor, bindSentinel]) bind(link);

  pi.on("session_start", (_, ctx) => {
    link.ctx = ctx;
    quietly(() => wasAsked(ctx.cwd));
  });
  // This follows every extension's `session_start`, so the names that others register there are known.
  pi.on("resources_discover", () => link.open());
  pi.on("session_shutdown", () => link.close());

  pi.registerCommand("deckwatch", {
    description: "Show the state of each Deckwatch engine, and the binary in use",
    async handler() {
      try {
        const states = await link.request<string[]>({ type: "states" });
        link.notify([...states, `binary   ${link.binary} (process ${link.sidecar?.pid})`].join("\n"), "info");
      } catch (error) {
        link.notify((error as Error).message, "warning");
      }
    },
  });
}
