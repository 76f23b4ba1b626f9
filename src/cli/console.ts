// Results go to standard output, and everything else to standard error.
import { lstat, rm, writeFile } from 'node:fs/promises';
import { getEnvironmentData } from 'node:worker_threads';
import { sharedAbort } from '../cluster/timing.js';
import { paletteOf, type Palette } from '../report/palette.js';
import { messageOf, printable } from '../report/text.js';
import { stringifyJson } from '../schema/json-text.js';
import type { OutputFlags } from './arguments.js';
import { UsageError } from './exit.js';

const CLEAR_LINE = '\r\x1b[K';

/** A key of a worker thread's environment data. Its own standard error is a pipe, so it can't detect a terminal. */
export const HAS_TERMINAL = 'hasTerminal';

export function printResult<T>(
  result: T,
  { output }: OutputFlags,
  asText: (result: T, palette: Palette) => string,
): void {
  const palette = paletteOf(process.stdout.isTTY && process.stdout.hasColors());
  // JSON doesn't escape every control character, and a terminal would act on the rest.
  const asJson = (): string => stringifyJson(result, 2).split('\n').map(printable).join('\n');
  process.stdout.write(`${output === 'json' ? asJson() : asText(result, palette)}\n`);
}

export function note(line: string): void {
  process.stderr.write(`${process.stderr.isTTY ? CLEAR_LINE : ''}${printable(line)}\n`);
}

const PROGRESS_INTERVAL_MS = { terminal: 250, log: 10_000 };

/** Shows `line()` in place on a terminal, and now and then in a log. Returns a function that stops it. */
export function showProgress(line: () => string): () => void {
  const isTTY = process.stderr.isTTY || getEnvironmentData(HAS_TERMINAL) === true;
  const timer = setInterval(
    () => process.stderr.write(isTTY ? CLEAR_LINE + line() : `${line()}\n`),
    isTTY ? PROGRESS_INTERVAL_MS.terminal : PROGRESS_INTERVAL_MS.log,
  );
  return () => {
    clearInterval(timer);
    if (isTTY) process.stderr.write(CLEAR_LINE);
  };
}

/**
 * Returns a function that writes `file`. It first tests that the file can be written, so that a long run doesn't end
 * in that error. The test leaves no empty file behind.
 */
export async function outputFile(file: string | undefined): Promise<(content: () => string) => Promise<void>> {
  if (file === undefined) return () => Promise.resolve();
  const write = (content: string, flag: string): Promise<void> =>
    writeFile(file, content, { flag }).catch((error: unknown) => {
      throw new UsageError(`cannot write ${file}: ${messageOf(error)}`);
    });
  const isNew = await lstat(file).then(
    () => false,
    () => true,
  );
  await write('', 'a');
  if (isNew) await rm(file);
  return (content) => write(content(), 'w');
}

/** Aborts, with the signal's name as the reason, when the user or a supervisor asks the process to end. */
export function interruption(): AbortSignal {
  const controller = sharedAbort();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT']) {
    process.on(name, () => {
      controller.abort(name);
    });
  }
  return controller.signal;
}
