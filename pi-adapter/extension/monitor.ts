// Pi's mechanics for monitors: polls go through Pi's own tool execution, so its hooks apply to them.

import type { ExtensionToolContext } from "@earendil-works/pi-coding-agent";
import { textOf } from "./events.ts";
import { endWithSession, withChildren } from "./job.ts";
import type { Actions, Link } from "./link.ts";
import { withLease } from "./monitor-leases.ts";
import type { Polled } from "./protocol.ts";

const MAX_RESULT_BYTES = 4 * 1024 * 1024;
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

export function pollActions(link: Link): Pick<Actions, "retain" | "inspect" | "poll" | "release"> {
  const starters = new Map<string, Starter>();
  const canCall = (call: string, tool: string): boolean | undefined =>
    starters.get(call)?.ctx.tools.some(({ name }) => name === tool);

  const release = async (call: string, users: number): Promise<void> => {
    const starter = starters.get(call);
    await starter?.inFlight;
    if (!starter || starters.get(call) !== starter) return;
    starter.users -= users;
    if (starter.users > 0) return;
    for (const known of [starters, link.pollParents]) known.delete(call);
    link.cleanUps.delete(starter);
  };

  return {
    retain({ call }) {
      const ctx = link.calls.get(call);
      const starter = starters.get(call) ?? (ctx && { ctx, users: 0, inFlight: Promise.resolve() });
      if (!starter) return;
      starter.users++;
      starters.set(call, starter);
      link.pollParents.add(call);
      link.cleanUps.set(starter, () => release(call, starter.users));
    },
    inspect: ({ call, tool }) =>
      canCall(call, tool) ? [link.pi.getAllTools().find(({ name }) => name === tool)?.annotations ?? null] : null,
    poll({ call: parent, monitorId, tool, args }, signal) {
      const starter = starters.get(parent);
      if (!starter) return null;
      const execute = () => starter.ctx.executeTool(tool, args, { signal });
      const tracked = () => withChildren(execute, (child) => endWithSession(link, child));
      // A tool may ignore its abort, and must still not overlap the next poll.
      const result = starter.inFlight.then(async () => {
        if (signal.aborted || !canCall(parent, tool)) return null;
        const sessionId = link.ctx.sessionManager.getSessionId();
        return polled(await withLease({ monitorId, sessionId, tool, args, parent }, signal, tracked));
      });
      starter.inFlight = result.catch(() => {});
      return result;
    },
    release: ({ call }) => release(call, 1),
  };
}
