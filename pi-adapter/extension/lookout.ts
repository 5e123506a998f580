// Pi's own `bash`, with its output copied to the lookout.

import type { BashOperations } from "@earendil-works/pi-coding-agent";
import { ABORTED, Job, onAbort, pollOperations } from "./job.ts";
import type { Link } from "./link.ts";
import type { Ending, Kill, LookoutRequest } from "./lookout-protocol.ts";
import { parentOf } from "./shell.ts";

const ENGINE = "lookout";
/** Far more than the lookout reads. A command that was handed back is limited by the sidecar's pace alone. */
const BYTES_PER_SECOND = 256 * 1024;

/** Forwards a bounded amount of one command's output, and counts the rest. */
function forwarder(link: Link, run: number, isUnlimited: () => boolean): { data(bytes: Buffer): void; flush(): void } {
  const post = (payload: LookoutRequest): void => link.post({ type: "engine", engine: ENGINE, payload });
  let second = 0;
  let sent = 0;
  let dropping = false;
  let uncounted = 0;
  const flush = (): void => {
    if (uncounted > 0) post({ type: "skipped", run, bytes: uncounted });
    uncounted = 0;
  };
  const data = (bytes: Buffer): void => {
    const now = Math.floor(performance.now() / 1000);
    sent = (now === second ? sent : 0) + bytes.length;
    second = now;
    const drop = link.sidecar?.isBehind !== false || (sent > BYTES_PER_SECOND && !isUnlimited());
    if (drop) uncounted += bytes.length;
    // The first drop is reported at once, so that no verdict overlooks it.
    if (drop !== dropping) flush();
    dropping = drop;
    if (!drop) post({ type: "output", run, base64: bytes.toString("base64") });
  };
  return { data, flush };
}

export function bindLookout(link: Link): void {
  const { pi, bash } = link;
  const post = (payload: LookoutRequest): void => link.post({ type: "engine", engine: ENGINE, payload });
  const handedBack = new Map<number, Job>();
  let lastRun = 0;

  const supervised = (
    local: BashOperations,
    call: string,
    args: unknown,
    onEnding: (ending: Ending) => void,
  ): BashOperations => ({
    exec(command, cwd, options) {
      const run = ++lastRun;
      const job = new Job(link);
      const finished = new AbortController();
      const stopListening = onAbort(options.signal, job.abort);
      const payload: LookoutRequest = { type: "supervise", run, call, args, canHandBack: parentOf(call) === undefined };
      const verdict = link.request<Ending | null>({ type: "engine", engine: ENGINE, payload }, finished.signal);

      const output = forwarder(link, run, () => handedBack.has(run));
      const onData = (bytes: Buffer): void => {
        if (!handedBack.has(run)) options.onData(bytes);
        output.data(bytes);
      };
      const exec = job.execWith(local, (pid) => post({ type: "started", run, pid }));
      const execution = exec(command, cwd, { ...options, onData });
      const exited = (code: number | null): void => {
        stopListening();
        finished.abort();
        handedBack.delete(run);
        output.flush();
        post({ type: "exited", run, code });
      };
      execution.then(
        ({ exitCode }) => exited(exitCode),
        () => exited(null),
      );

      return new Promise((resolve, reject) => {
        execution.then(resolve, reject);
        verdict.then(
          (ending) => {
            if (!ending || finished.signal.aborted || job.isEnding) return;
            onEnding(ending);
            if (!ending.keepRunning) return job.stop();
            stopListening();
            handedBack.set(run, job);
            job.endWithSession();
            reject(new Error(ABORTED));
          },
          () => {},
        );
      });
    },
  });

  bash.supervisor = async (call, args, local, run) => {
    if (link.pollParents.has(parentOf(call) ?? call)) return run(pollOperations(link, local));
    if (!link.isOn(ENGINE)) return run(local);
    let ending: Ending | undefined;
    const operations = supervised(local, call, args, (it) => {
      ending = it;
    });
    try {
      return await run(operations);
    } catch (error) {
      if (!ending) throw error;
      throw new Error((error as Error).message.replace(/Command aborted$/, "") + ending.text);
    }
  };

  const reportOwner = (): void => post({ type: "displaced", by: bash.foreignOwner ?? null });

  link.hooks.set(ENGINE, {
    started({ tools: [extra] }) {
      if (extra) bash.takeOver(link.ctx.cwd, extra);
      reportOwner();
    },
    act: (payload) => handedBack.get((payload as Kill).run)?.stop(),
    stopped() {
      // By then the sidecar is closing or being replaced, and the request waits for that.
      for (const job of handedBack.values()) queueMicrotask(job.stop);
    },
  });
  pi.on("before_agent_start", reportOwner);
}
