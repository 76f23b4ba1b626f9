import { spawn, type ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { isatty } from 'node:tty';
import { messageOf } from '../../report/text.js';
import { interruption, note } from '../console.js';

/** Ginkgo gives its clean-up this long. */
const GRACE_MS = 30_000;

/** `timeout` and `npm` pass on a signal that this process gets anyway. A second signal this soon is ignored. */
const DUPLICATE_SIGNAL_MS = 1000;

const FROM_KEYBOARD: readonly NodeJS.Signals[] = ['SIGINT', 'SIGQUIT'];

export interface Surroundings {
  /** The file descriptor for its standard output. */
  readonly stdout: number;
  readonly variables?: NodeJS.ProcessEnv;
}

/**
 * `go test` reuses a result unless its inputs differ, and GODEBUG is always one of them. Go ignores a setting that it
 * doesn't know. `-count=1` in GOFLAGS would hide the user's `go env -w GOFLAGS`, and Makefiles often set that variable.
 */
const freshGoDebug = (): string => [process.env.GODEBUG, `deadbandrun=${randomUUID()}`].filter(Boolean).join();

/**
 * Each signal must reach the command once, since Ginkgo skips its clean-up on a second one. At a terminal the command
 * stays in our process group, so that it can prompt, and the keyboard's signals reach it directly. Elsewhere it has a
 * group of its own, and gets signals only from us.
 */
function signalSenderFor(child: ChildProcess, hasOwnGroup: boolean): (name: NodeJS.Signals) => void {
  return (name) => {
    try {
      if (hasOwnGroup && child.pid) process.kill(-child.pid, name);
      else if (!FROM_KEYBOARD.includes(name)) child.kill(name);
    } catch {
      // Every process in the group has ended.
    }
  };
}

/** Passes an interruption on. The command is killed at the next one, or if it takes too long. */
function stopOn(interrupted: AbortSignal, send: (name: NodeJS.Signals) => void, ended: AbortSignal): void {
  const kill = (): void => {
    if (!ended.aborted) send('SIGKILL');
  };
  const stop = (): void => {
    send(interrupted.reason as NodeJS.Signals);
    setTimeout(kill, GRACE_MS).unref();
    setTimeout(() => {
      if (ended.aborted) return;
      note('Waiting for the command to clean up. Another signal kills it.');
      interruption().addEventListener('abort', kill);
    }, DUPLICATE_SIGNAL_MS).unref();
  };
  if (interrupted.aborted) stop();
  else interrupted.addEventListener('abort', stop, { signal: ended });
}

/** Runs the user's command, with no shell. Resolves to how it failed, or to nothing. */
export async function runCommand(
  [program = '', ...args]: readonly string[],
  interrupted: AbortSignal,
  { stdout, variables }: Surroundings,
): Promise<string | undefined> {
  const detached = !isatty(0) && process.platform !== 'win32';
  const child = spawn(program, args, {
    stdio: ['inherit', stdout, 'inherit'],
    env: { ...process.env, GODEBUG: freshGoDebug(), ...variables },
    detached,
  });
  const ended = new AbortController();
  stopOn(interrupted, signalSenderFor(child, detached), ended.signal);
  try {
    const [code, signal] = (await once(child, 'exit')) as [number | null, string | null];
    if (code === 0) return undefined;
    return code === null ? `${program} was ended by ${signal}` : `${program} exited with ${code}`;
  } catch (error) {
    return `${program} could not be started: ${messageOf(error)}`;
  } finally {
    ended.abort();
  }
}
