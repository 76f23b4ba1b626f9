import { spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import spawnHooks from 'process-on-spawn';

// tap's loaders would triple the start-up time of every child. They travel in NODE_OPTIONS, which `start` clears, and
// tap has a hook that puts one back.
spawnHooks.removeAllListeners();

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
  const child = spawn(program, args, { ...options, env: { ...process.env, NODE_OPTIONS: '', ...env } });
  const handle = { pid: child.pid, reader: child.stdout, stdout: '', stderr: '', signal: (name) => child.kill(name) };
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

/** Below the ports that the system hands out for `listen(0)` and for outgoing connections. */
const OWN_PORTS = { from: 20_000, to: 32_000 };

function tryToListen(port) {
  const server = createServer().listen(port, '127.0.0.1').unref();
  return once(server, 'listening').then(
    () => server,
    () => undefined,
  );
}

/**
 * A port for a program that can't choose its own. It stays free until that program binds it, and while it restarts: the
 * system never hands it out, and other test processes leave it alone since this one holds the odd port after it.
 */
export async function freePort() {
  for (;;) {
    const port = 2 * randomInt(OWN_PORTS.from / 2, OWN_PORTS.to / 2);
    const trial = (await tryToListen(port + 1)) && (await tryToListen(port));
    if (trial) return new Promise((resolve) => trial.close(() => resolve(port)));
  }
}

/** For what takes a second or two at most. A wait that is long by nature states its own bound. */
const WAIT_MS = 15_000;

/** Starting a program takes seconds of CPU, which a busy machine stretches. */
export const START_MS = 60_000;

/** Between two probes. One that asks a server waits a tenth of the time so far, since a dozen tests may poll at once. */
const PAUSE_MS = { least: 50, most: 500 };

/** Polls until `probe` gives something truthy, and returns that. A probe that throws is tried again. */
export async function until(what, probe, timeoutMs = WAIT_MS, mostPauseMs = PAUSE_MS.most) {
  const startedAt = performance.now();
  const waitedMs = () => performance.now() - startedAt;
  const hung = sleep(timeoutMs, undefined, { ref: false });
  let cause;
  while (waitedMs() < timeoutMs) {
    let answer;
    try {
      answer = probe();
      const result = await Promise.race([answer, hung]);
      if (result) return result;
    } catch (error) {
      cause = error;
    }
    const pauseMs =
      answer instanceof Promise ? Math.min(waitedMs() / 10, mostPauseMs, (timeoutMs - waitedMs()) / 2) : 0;
    await sleep(Math.max(pauseMs, PAUSE_MS.least));
  }
  throw new Error(`waited ${timeoutMs / 1000} s for ${what}${cause ? `: ${cause.message}` : ''}`, { cause });
}

/** Waits for a program that was just started. If it exits instead, that is said at once, with its last words. */
export async function untilStarted(what, program, probe, timeoutMs = START_MS) {
  const hasExited = () => program.code !== undefined;
  const result = await until(what, () => hasExited() || probe(), timeoutMs).catch((error) => {
    // Nobody else holds it yet, and it would keep the test's process alive.
    program.signal('SIGKILL');
    throw error;
  });
  if (hasExited())
    throw new Error(`waited for ${what}, but it exited with ${program.code}: ${program.stderr.slice(-2000)}`);
  return result;
}

/** Resident MiB. It needs Linux. */
export function memoryOf({ pid }) {
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  const mebibytes = (field) => Math.round(RegExp(`${field}:\\s*(\\d+)`).exec(status)[1] / 1024);
  return { now: mebibytes('VmRSS'), peak: mebibytes('VmHWM') };
}
