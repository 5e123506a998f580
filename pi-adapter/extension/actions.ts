// What the extension does for the sidecar.

import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import { keep } from "./kept.ts";
import type { Actions, Link } from "./link.ts";
import { superviseBash } from "./lookout.ts";
import { pollActions } from "./monitor.ts";
import { collapseSuperseded } from "./superseded.ts";
import { trustOf } from "./trust.ts";

export function actionsFor(link: Link): Actions {
  const { pi, bash } = link;
  const ui = (): ExtensionUIContext => link.ctx.ui;
  return {
    ...pollActions(link),
    stop: superviseBash(link),
    supersede: collapseSuperseded(pi),
    status: ({ key, text }) => link.show(`status ${key}`, text, (it) => ui().setStatus(key, it)),
    widget: ({ key, lines }) => link.show(`widget ${key}`, lines, (it) => ui().setWidget(key, it)),
    notify: ({ text, level }) => link.notify(text, level),
    note: ({ message, now }) => link.send(message, now ? { triggerTurn: false } : { deliverAs: "nextTurn" }),
    // Asked and sent in one tick, so the message never lands in the queue that Escape empties.
    deliver: ({ message, wake }) => link.ctx.isIdle() && link.send(message, { triggerTurn: wake }),
    hasReceived: ({ delivery }) =>
      link.ctx.sessionManager
        .getBranch()
        .some((it) => it.type === "custom_message" && (it.details as { delivery?: unknown })?.delivery === delivery),
    ifLost: ({ message, restarted }) => void link.ifLost.set(restarted, message),
    position: () => link.ctx.sessionManager.getLeafId(),
    isOnBranch: ({ position }) => link.ctx.sessionManager.getBranch().some(({ id }) => id === position),
    isBuiltIn: ({ tool }) =>
      pi.getActiveTools().includes(tool) &&
      pi.getAllTools().find(({ name }) => name === tool)?.sourceInfo.source === "builtin",
    entry: ({ customType, data }) => pi.appendEntry(customType, data),
    keep: ({ key, value }) => keep(pi, key, value),
    select: ({ title, options }, signal) => ui().select(title, options, { signal }),
    confirm: ({ title, text }, signal) => ui().confirm(title, text, { signal }),
    trust: () => trustOf(link.ctx),
    shell: () => bash.state,
    askHooks: ({ call, command }, signal) => {
      const ctx = link.calls.get(call);
      return ctx && bash.askHooks(call, ctx, command, signal);
    },
    withdraw: ({ tools }) => link.deactivate(tools),
  };
}
