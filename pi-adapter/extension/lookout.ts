// Pi's own `bash`, with its output copied to the lookout.

import type { BashOperations } from "@earendil-works/pi-coding-agent";
import { ABORTED, Job, onAbort, pollOperations } from "./job.ts";
import type { Actions, Link } from "./link.ts";
import type { CutShort, Progress } from "./protocol.ts";
import { parentOf } from "./shell.ts";

/** Far more than the lookout reads. A command in the background is limited by the sidecar's pace alone. */
const BYTES_PER_SECOND = 256 * 1024;

/** Forwards a bounded amount of one command's output, and counts the rest. */
function forwarder(link: Link, post: (progress: Progress) => void) {
  let second = 0;
  let sent = 0;
  let dropping = false;
  let uncounted = 0;
  const flush = (): void => {
    if (uncounted > 0) post({ skippedBytes: uncounted });
    uncounted = 0;
  };
  const data = (bytes: Buffer, isUnlimited: boolean): void => {
    const now = Math.floor(performance.now() / 1000);
    sent = (now === second ? sent : 0) + bytes.length;
    second = now;
    const drop = link.sidecar?.isBehind !== false || (sent > BYTES_PER_SECOND && !isUnlimited);
    if (drop) uncounted += bytes.length;
    // The first drop is reported at once, so that no verdict overlooks it.
    if (drop !== dropping) flush();
    dropping = drop;
    if (!drop) post({ base64: bytes.toString("base64") });
  };
  return { data, flush };
}

export function superviseBash(link: Link): Actions["stop"] {
  const jobs = new Map<number, Job>();
  let lastRun = 0;

  link.bash.supervisor = async (id, args, local, runWith) => {
    const parent = parentOf(id) ?? null;
    if (link.pollParents.has(parent ?? id)) return runWith(pollOperations(link, local));
    if (!link.offer?.lookout) return runWith(local);
    const [run, job] = [++lastRun, new Job(link)];
    const post = (progress: Progress): void => link.post({ type: "progress", run, progress });
    const output = forwarder(link, post);
    let verdict: Promise<CutShort | null> | undefined;
    let hasMoved = false;

    const exec: BashOperations["exec"] = (command, cwd, options) => {
      jobs.set(run, job);
      const stopListening = onAbort(options.signal, job.abort);
      const call = { id, parent, tool: "bash", args };
      verdict = link.request<CutShort | null>({ type: "follow", run, call }).catch(() => null);
      const onData = (bytes: Buffer): void => {
        if (!hasMoved) options.onData(bytes);
        output.data(bytes, hasMoved);
      };
      const execution = job.execWith(local, (pid) => post({ pid }))(command, cwd, { ...options, onData });
      void execution
        .catch(() => ({ exitCode: null }))
        .then(({ exitCode }) => {
          stopListening();
          jobs.delete(run);
          link.cleanUps.delete(job);
          output.flush();
          post({ exited: exitCode });
        });
      const move = verdict.then((cut) => {
        if (!cut?.keepRunning || !jobs.has(run) || options.signal?.aborted) return execution;
        stopListening();
        hasMoved = true;
        job.endWithSession();
        // By then the sidecar is closing or being replaced, and the request waits for that.
        link.cleanUps.set(job, () => queueMicrotask(job.stop));
        throw new Error(ABORTED);
      });
      return Promise.race([execution, move]);
    };
    return runWith({ exec }).catch(async (error: Error) => {
      const cut = (hasMoved || job.isStopping) && (await verdict);
      throw cut ? new Error(error.message.replace(/Command aborted$/, "") + cut.text) : error;
    });
  };
  return ({ run, interrupts }) => jobs.get(run)?.kill(interrupts);
}
