import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const running = new Set();
const scratchFolders = [];

process.on('exit', () => {
  for (const child of running) child.kill('SIGKILL');
  for (const folder of scratchFolders) rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
});
process.on('SIGINT', () => process.exit(130));
process.on('SIGTERM', () => process.exit(143));
// tap ends a test that has timed out with this one.
process.on('SIGALRM', () => process.exit(142));

/** A folder that is removed when this process ends. */
export function scratch() {
  scratchFolders.push(mkdtempSync(join(tmpdir(), 'deadband-')));
  return scratchFolders.at(-1);
}

/** Starts a program that never outlives this process, and collects what it prints. */
export function start(program, args, { env, input, ...options } = {}) {
  // tap's loaders travel in NODE_OPTIONS, and would triple the start-up time of every child.
  const child = spawn(program, args, { ...options, env: { ...process.env, NODE_OPTIONS: '', ...env } });
  const handle = { pid: child.pid, stdout: '', stderr: '', signal: (name) => child.kill(name) };
  running.add(child);
  child.stdout?.setEncoding('utf8').on('data', (text) => (handle.stdout += text));
  child.stderr?.setEncoding('utf8').on('data', (text) => (handle.stderr += text));
  child.stdin?.on('error', () => {}).end(input);
  handle.done = once(child, 'close').then(([code]) => {
    running.delete(child);
    return Object.assign(handle, { code });
  });
  handle.stop = (signal = 'SIGTERM') => {
    child.kill(signal);
    return handle.done;
  };
  return handle;
}

export const run = (program, args, options) => start(program, args, options).done;

/** The standard output of a program that must succeed. */
export async function output(program, args, options) {
  const { code, stdout, stderr } = await run(program, args, options);
  if (code !== 0) throw new Error(`${program} ${args.join(' ')} exited with ${code}: ${stderr}${stdout}`);
  return stdout;
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** Polls until `probe` gives something truthy, and returns that. A probe that throws is tried again. */
export async function until(what, probe, timeoutMs = 120_000) {
  const deadline = Date.now() + timeoutMs;
  let cause;
  while (Date.now() < deadline) {
    try {
      const result = await probe();
      if (result) return result;
    } catch (error) {
      cause = error;
    }
    await sleep(50);
  }
  throw new Error(`timed out waiting for ${what}${cause ? `: ${cause.message}` : ''}`, { cause });
}
