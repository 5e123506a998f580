// The server's data, and its shapes.

/**
 * @typedef {object} Row
 * @property {string} id
 * @property {string} session
 * @property {string} project
 * @property {[number, number]} position
 * @property {number} startedAtMs
 * @property {number} durationMs
 * @property {string} prompt
 * @property {string} outcome
 * @property {string} taskType
 * @property {string} agent
 * @property {boolean} subagent
 * @property {number | null} costUsd Null if it was not recorded.
 * @property {number} calls
 * @property {number} failedCalls
 * @property {boolean} corrected
 * @property {boolean} unclear Its last check gave no verdict.
 * @property {string[]} findings
 * @property {string[]} tools
 * @property {string[]} skills
 *
 * @typedef {object} Summary
 * @property {number} revision
 * @property {Row[]} runs Newest first.
 * @property {{runs: number, sessions: number, toolCalls: number, failedCalls: number, skippedLines: number, costUsd: number | null, runsWithoutCost: number, durationMs: number}} totals
 * @property {{verifiableRuns: number, verificationRate: number, correctionRate: number, agents: Record<string, number>, outcomes: Record<string, number>, leads: Lead[], tools: Record<string, number>, bottlenecks: Bottleneck[], skills: SkillEvidence[]}} insights
 *
 * @typedef {{id: string, summary: string, figure: string, action: string, runs: string[]}} Lead
 * @typedef {{id: string, title: string, advice: string, standing: string, runs: string[]}} Bottleneck
 * @typedef {{name: string, version: string, runs: number, verified: number, checkpointsMet: number, checkpoints: number}} SkillEvidence
 * @typedef {{kind: string, name: string, input: string, offsetMs: number, durationMs: number, status: string, preview?: string, reason?: string, fingerprint?: string, reads?: string[], writes?: string[], mutation?: string, check?: string, verdict?: string}} Entry
 * @typedef {{id: string, title: string, summary: string, threshold: string, advice: string, evidence: number[]}} Finding
 * @typedef {{name: string, version: string, activation: string, checkpoints: [string, number | null][]}} SkillUse
 * @typedef {{model: string | null, inputTokens: number, outputTokens: number, cachedTokens: number, timeline: Entry[], findings: Finding[], skills: SkillUse[]}} Run
 * @typedef {{name: string, finding: string, standing: string, runs: number, files: [string, string][], exists: boolean}} Lesson
 * @typedef {{run: Run, row: Row, lessons: Lesson[]}} Details
 */

const token = new URLSearchParams(location.search).get("token") ?? "";

/** @type {(path: string, method?: string, query?: Record<string, string>) => Promise<Response>} */
const request = (path, method = "GET", query = {}) =>
  fetch(`/api/${path}?${new URLSearchParams({ token, ...query })}`, { method });

/**
 * Gives `known` itself if nothing has changed.
 * @param {Summary | undefined} known
 * @returns {Promise<Summary>}
 */
export async function fetchSummary(known) {
  const response = await request("summary", "GET", known && { revision: String(known.revision) });
  if (response.status === 204 && known) return known;
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @type {(id: string) => Promise<Details>} */
export const fetchRun = async (id) => (await request(`runs/${encodeURIComponent(id)}`)).json();

/** @type {(id: string, number: string) => Promise<string>} */
export const createSkill = async (id, number) =>
  (await (await request(`runs/${encodeURIComponent(id)}/skills/${number}`, "POST")).json()).message;
