// Call leases: how a repeat guard in another extension tells a monitor's poll from a looping agent.

import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { processWide } from "./kept.ts";

interface Lease {
  monitorId: string;
  matches(sessionId: string, tool: string, args: unknown): boolean;
}

interface LeasedCall {
  monitorId: string;
  sessionId: string;
  tool: string;
  args: unknown;
  /** The `parentToolCallId` that Pi will report. An extension cannot choose it, so it names the lease too. */
  parent: string;
}

/** Runs `work` under a lease that is good for one match, and lapses when the call ends or aborts. */
export async function withLease<T>(call: LeasedCall, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  const leases = processWide("pi-monitor.call-leases.v1", () => new Map<string, Lease>());
  const context = processWide("pi-monitor.call-context.v1", () => new AsyncLocalStorage<string>());
  const id = `pi-monitor:${call.monitorId}:${randomUUID()}`;
  const expected = structuredClone([call.sessionId, call.tool, call.args]);
  const lapse = (): void => {
    for (const key of [id, call.parent]) if (leases.get(key) === lease) leases.delete(key);
  };
  const lease: Lease = {
    monitorId: call.monitorId,
    matches(...actual) {
      const matched = leases.get(id) === lease && isDeepStrictEqual(actual, expected);
      if (matched) lapse();
      return matched;
    },
  };
  leases.set(id, lease).set(call.parent, lease);
  signal.addEventListener("abort", lapse, { once: true });
  try {
    return await context.run(id, work);
  } finally {
    signal.removeEventListener("abort", lapse);
    lapse();
  }
}
