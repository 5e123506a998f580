// What the user has really told Pi about the project.

import {
  type ExtensionContext,
  getAgentDir,
  hasTrustRequiringProjectResources,
  ProjectTrustStore,
} from "@earendil-works/pi-coding-agent";
import type { Trust } from "./sentinel-protocol.ts";

/** On the global object, since Pi's decision outlives `/reload` and this module does not. */
const ASKED = Symbol.for("deckwatch.trust-asked");

/**
 * Pi asks only if the project has resources of Pi's own when it is first opened, and else calls it
 * trusted. Resources that appear later, such as a generated Skill, were never agreed to.
 */
export function wasAsked(cwd: string): boolean {
  const shared = globalThis as { [ASKED]?: Map<string, boolean> };
  shared[ASKED] ??= new Map();
  const asked = shared[ASKED].get(cwd) ?? hasTrustRequiringProjectResources(cwd);
  shared[ASKED].set(cwd, asked);
  return asked;
}

export function trustOf(ctx: ExtensionContext): Trust {
  if (!ctx.isProjectTrusted()) return "untrusted";
  return wasAsked(ctx.cwd) || new ProjectTrustStore(getAgentDir()).get(ctx.cwd) ? "trusted" : "neverAsked";
}
