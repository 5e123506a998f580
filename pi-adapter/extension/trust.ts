// What the user has really told Pi about the project.

import {
  type ExtensionContext,
  getAgentDir,
  hasTrustRequiringProjectResources,
  ProjectTrustStore,
  parseArgs,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";
import { processWide } from "./kept.ts";
import type { Trust } from "./protocol.ts";

/**
 * Pi asks only if the project has resources of Pi's own when it is first opened, and else calls it
 * trusted. Resources that appear later, such as a generated Skill, were never agreed to.
 */
export function wasAsked(cwd: string): boolean {
  const asked = processWide("deckwatch.trust-asked", () => new Map<string, boolean>());
  if (!asked.has(cwd)) asked.set(cwd, hasTrustRequiringProjectResources(cwd));
  return asked.get(cwd) === true;
}

export function trustOf(ctx: ExtensionContext): Trust {
  if (!ctx.isProjectTrusted()) return "untrusted";
  if (wasAsked(ctx.cwd) || parseArgs(process.argv.slice(2)).projectTrustOverride) return "trusted";
  const byDefault = SettingsManager.create(ctx.cwd, getAgentDir()).getDefaultProjectTrust() === "always";
  return (new ProjectTrustStore(getAgentDir()).get(ctx.cwd) ?? byDefault) ? "trusted" : "neverAsked";
}
