import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { messageOf } from '../../report/text.js';
import type { OutputFlags } from '../arguments.js';

/** How long a command that was told to stop may take over it. */
const GRACE_MS = 5000;

/**
 * Runs the user's command, with no shell. Resolves to how it failed, or to nothing.
 * An interruption is passed on to it. Beside JSON, its output goes to standard error.
 */
export async function runCommand(
  [program = '', ...args]: readonly string[],
  { output }: OutputFlags,
  interrupted: AbortSignal,
  variables: NodeJS.ProcessEnv = {},
) {
  const child = spawn(program, args, {
    stdio: ['inherit', output === 'json' ? process.stderr : 'inherit', 'inherit'],
    env: { ...process.env, ...variables },
  });
  interrupted.addEventListener('abort', () => {
    child.kill(interrupted.reason as NodeJS.Signals);
    setTimeout(() => child.kill('SIGKILL'), GRACE_MS).unref();
  });
  try {
    const [code, signal] = (await once(child, 'exit')) as [number | null, string | null];
    if (code === 0) return undefined;
    return code === null ? `${program} was ended by ${signal}` : `${program} exited with ${code}`;
  } catch (error) {
    return `${program} could not be started: ${messageOf(error)}`;
  }
}
