// Pi's mechanics for wake-ups, which watches and monitors share.

import type { Link } from "./link.ts";
import type { CourierAction } from "./watch-protocol.ts";

export function bindWatch(link: Link): void {
  link.hooks.set("watch", {
    act(payload) {
      const action = payload as CourierAction;
      if (action.type === "isIdle") return link.ctx.isIdle();
      if (action.type === "confirm") {
        const isIt = (details: unknown): boolean => (details as { delivery?: unknown })?.delivery === action.delivery;
        const branch = link.ctx.sessionManager.getBranch();
        return branch.findLast((entry) => entry.type === "custom_message" && isIt(entry.details)) !== undefined;
      }
      // Asked and sent in one tick, so the message never lands in the queue that Escape empties.
      if (!link.ready || !link.ctx.isIdle()) return false;
      const { customType, content, details, wake } = action;
      link.pi.sendMessage({ customType, content, details, display: true }, { triggerTurn: wake });
      return true;
    },
  });
}
