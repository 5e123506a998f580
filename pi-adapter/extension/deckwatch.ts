// Deckwatch for Pi. This side forwards events and performs actions; every rule is in the sidecar.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { actionsFor } from "./actions.ts";
import { forwardEvents } from "./events.ts";
import { keepAcrossForks } from "./kept.ts";
import { Link, quietly } from "./link.ts";
import { registerOffer } from "./register.ts";
import { wasAsked } from "./trust.ts";

export default function deckwatch(pi: ExtensionAPI): void {
  const link = new Link(pi);
  link.onChange = registerOffer(link);
  link.actions = actionsFor(link);
  forwardEvents(link);
  keepAcrossForks(pi);

  pi.on("session_start", (_, ctx) => {
    link.ctx = ctx;
    quietly(() => wasAsked(ctx.cwd));
  });
  // This follows every extension's `session_start`, so the names that others register there are known.
  pi.on("resources_discover", () => link.open());
  pi.on("session_shutdown", ({ reason }, ctx) => {
    if (reason !== "reload" && !ctx.sessionManager.getSessionFile()) link.post({ type: "discard" });
    return link.close();
  });
}
