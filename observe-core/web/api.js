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
 * @property {{path: string, count: number, lines: number[]}[]} skipped
 * @property {Row[]} runs Newest first.
 * @property {{runs: number, sessions: number, toolCalls: number, failedCalls: number, skippedLines: number, costUsd: number | null, runsWithoutCost: number, durationMs: number}} totals
 * @property {{verifiableRuns: number, verificationRate: number, correctionRate: number, agents: Record<string, number>, outcomes: Record<string, number>, leads: Lead[], tools: Record<string, number>, bottlenecks: Bottleneck[], skills: SkillEvidence[]}} insights
 *
 * @typedef {{id: string, summary: string, figure: string, action: string, runs: string[]}} Lead
 * @typedef {{id: string, title: string, advice: string, standing: string, runs: string[]}} Bottleneck
 * @typedef {{name: string, version: string, runs: number, verified: number, checkpointsMet: number, checkpoints: number}} SkillEvidence
 * @typedef {{kind: string, name: string, input: string, offsetMs: number, durationMs: number, status: string, preview?: string, reason?: string, file?: string, fingerprint?: string, reads?: string[], writes?: string[], mutation?: string, check?: string, verdict?: string}} Entry
 * @typedef {{id: string, title: string, summary: string, threshold: string, advice: string, evidence: number[]}} Finding
 * @typedef {{name: string, version: string, activation: string, checkpoints: [string, number | null][]}} SkillUse
 * @typedef {{model: string | null, inputTokens: number, outputTokens: number, cachedTokens: number, timeline: Entry[], findings: Finding[], skills: SkillUse[]}} Run
 * @typedef {{name: string, version: string, finding: string, standing: string, runs: number, files: [string, string][], exists: boolean}} Lesson
 * @typedef {{run: Run, row: Row, lessons: Lesson[]}} Details
 */

const token = new URLSearchParams(location.search).get("token") ?? "";
const SILENT_AFTER_MS = 3000;

const SILENT = "The server is not answering; it may be busy or suspended.";
const STOPPED = "The server has stopped.";
const RESTARTED = "The server has been restarted. Open the new address that it printed.";

/** What keeps the server from answering, until it does again. */
export const connection = { problem: "", onChange: () => {} };

/** @type {(problem: string) => void} */
function report(problem) {
  if (problem === connection.problem) return;
  connection.problem = problem;
  connection.onChange();
}

/**
 * Gives the answer's status and body, or nothing if the server gave none. A silent server is waited for.
 * @type {(path: string, method?: string, query?: Record<string, string>) => Promise<{status: number, body: any} | undefined>}
 */
async function request(path, method = "GET", query = {}) {
  const silence = setTimeout(report, SILENT_AFTER_MS, SILENT);
  try {
    const response = await fetch(`/api/${path}?${new URLSearchParams({ token, ...query })}`, { method });
    const { status } = response;
    const problem = status === 403 ? RESTARTED : status >= 500 ? `The server has failed, with status ${status}.` : "";
    const body = problem || status === 204 ? undefined : await response.json();
    report(problem);
    return problem ? undefined : { status, body };
  } catch {
    report(STOPPED);
    return undefined;
  } finally {
    clearTimeout(silence);
  }
}

/**
 * Gives `known` itself if nothing new has come.
 * @type {(known: Summary | undefined) => Promise<Summary | undefined>}
 */
export async function fetchSummary(known) {
  const answer = await request("summary", "GET", known && { revision: String(known.revision) });
  return answer?.status === 200 ? answer.body : known;
}

/** @type {(id: string) => Promise<Details | undefined>} */
export async function fetchRun(id) {
  const answer = await request(`runs/${encodeURIComponent(id)}`);
  return answer?.status === 200 ? answer.body : undefined;
}

/**
 * Has the very `version` that was previewed written, and says what came of it.
 * @type {(id: string, name: string, version: string) => Promise<string>}
 */
export async function createSkill(id, name, version) {
  const answer = await request(`runs/${encodeURIComponent(id)}/skills/${name}`, "POST", { version });
  return answer?.body.message ?? `No Skill is known to have been written. ${connection.problem}`;
}
