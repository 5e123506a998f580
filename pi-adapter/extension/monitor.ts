// Pi's mechanics for monitors: polls go through Pi's own tool execution, so its hooks apply to them.

import type { ExtensionToolContext } from "@earendil-works/pi-coding-agent";
import { endWithSession, withChildren } from "./children.ts";
import { textOf } from "./events.ts";
import { type Link, quietly } from "./link.ts";
import { withLease } from "./monitor-leases.ts";
import type { Callable, MonitorAction, Polled } from "./monitor-protocol.ts";
import { trustOf } from "./trust.ts";

const ENGINE = "monitor";
const ENTRY = "pi-monitor-state";
const SUPERSEDED_TOOL = "agent_wait_policy";
const MAX_RESULT_BYTES = 4 * 1024 * 1024;
const RECALLED_ENTRIES = 100;
/** How Pi's tools say, in `details`, that their text is not the whole result. */
const CUT_MARKS = ["fullOutputPath", "linesTruncated", "matchLimitReached", "resultLimitReached", "entryLimitReached"];

/** A call of one of our tools. Some providers repeat ids, hence the count. */
interface Starter {
  ctx: ExtensionToolContext;
  users: number;
  inFlight: Promise<unknown>;
}

function polled({ result, isError }: Awaited<ReturnType<ExtensionToolContext["executeTool"]>>): Polled {
  const details = result.details ?? {};
  const truncated = details.truncation?.truncated === true || CUT_MARKS.some((mark) => details[mark]);
  const whole = { text: textOf(result.content), structured: result.structuredContent ?? null, isError, truncated };
  const fits = Buffer.byteLength(JSON.stringify(whole)) <= MAX_RESULT_BYTES;
  return fits ? whole : { text: "", structured: null, isError: false, truncated: true };
}

export function bindMonitor(link: Link): void {
  const { pi } = link;
  const starters = new Map<string, Starter>();
  const isCallable = ({ ctx }: Starter, tool: string): boolean => ctx.tools.some(({ name }) => name === tool);

  const inspect = (starter: Starter, tool: string): Callable | null => {
    const annotations = pi.getAllTools().find(({ name }) => name === tool)?.annotations ?? null;
    return isCallable(starter, tool) ? { annotations, consent: trustOf(link.ctx) === "trusted" } : null;
  };

  const poll = (starter: Starter, action: Extract<MonitorAction, { type: "poll" }>, signal: AbortSignal) => {
    const { call: parent, monitorId, tool, args } = action;
    const execute = () =>
      withChildren(
        () => starter.ctx.executeTool(tool, args, { signal }),
        (child) => endWithSession(link, child),
      );
    // A tool may ignore its abort, and must still not overlap the next poll.
    const result = starter.inFlight.then(async () => {
      if (signal.aborted || !isCallable(starter, tool)) return null;
      const sessionId = link.ctx.sessionManager.getSessionId();
      return polled(await withLease({ monitorId, sessionId, tool, args, parent }, signal, execute));
    });
    starter.inFlight = result.catch(() => {});
    return result;
  };

  const release = async (call: string, starter: Starter): Promise<void> => {
    await starter.inFlight;
    if (--starter.users > 0 || starters.get(call) !== starter) return;
    starters.delete(call);
    link.pollParents.delete(call);
  };

  const deactivateSuperseded = (): void => {
    const active = link.isOn(ENGINE) ? pi.getActiveTools() : [];
    if (active.includes(SUPERSEDED_TOOL)) pi.setActiveTools(active.filter((name) => name !== SUPERSEDED_TOOL));
  };
  pi.on("before_agent_start", () => quietly(deactivateSuperseded));

  link.hooks.set(ENGINE, {
    beforeTool(call, _name, ctx) {
      const starter = starters.get(call) ?? { ctx, users: 0, inFlight: Promise.resolve() };
      starter.users++;
      starters.set(call, starter);
      link.pollParents.add(call);
    },
    act(payload, signal) {
      const action = payload as MonitorAction;
      const starter = starters.get(action.call);
      if (!starter) return null;
      if (action.type === "inspect") return inspect(starter, action.tool);
      return action.type === "poll" ? poll(starter, action, signal) : release(action.call, starter);
    },
    started() {
      deactivateSuperseded();
      const branch = link.ctx.sessionManager.getBranch();
      const entries = branch.flatMap((entry) =>
        entry.type === "custom" && entry.customType === ENTRY ? [entry.data] : [],
      );
      if (entries.length > 0) link.post({ type: "engine", engine: ENGINE, payload: entries.slice(-RECALLED_ENTRIES) });
    },
    stopped() {
      for (const [call, starter] of starters) void release(call, Object.assign(starter, { users: 1 }));
    },
  });
}
