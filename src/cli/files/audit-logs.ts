// Reads the files and folders that `audit` is given.
import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { counted, messageOf } from '../../report/text.js';
import type { AuditLog } from '../../sources/audit/log.js';
import { showProgress } from '../console.js';
import { UsageError } from '../exit.js';
import { nameOfFile } from './documents.js';

interface LogFile {
  readonly path: string;
  /** NaN for a pipe. */
  readonly size: number;
}

const mebibytes = (bytes: number): number => Math.round(bytes / 2 ** 20);

const cannotRead = (path: string, error: unknown): UsageError =>
  new UsageError(`cannot read ${nameOfFile(path)}: ${messageOf(error)}`);

/** Files of any name, since an export's have no extension. Hidden entries and links to folders are left out. */
async function filesUnder(folder: string, log: AuditLog): Promise<LogFile[]> {
  const skip = (path: string) => (error: unknown) => {
    log.passedOver.addFile(path, messageOf(error));
    return undefined;
  };
  const entries = (await readdir(folder, { withFileTypes: true }).catch(skip(folder))) ?? [];
  let files: LogFile[] = [];
  for (const entry of entries.filter(({ name }) => !name.startsWith('.')).sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = join(folder, entry.name);
    const stats = await stat(path).catch(skip(path));
    if (entry.isDirectory()) files = files.concat(await filesUnder(path, log));
    else if (stats?.isFile()) files.push({ path, size: stats.size });
  }
  return files;
}

/** It also proves that the path is there, so that a mistyped name fails before any file is read. */
async function filesAt(path: string, log: AuditLog): Promise<LogFile[]> {
  if (path === '-') return [{ path, size: NaN }];
  const stats = await stat(path).catch((error: unknown) => {
    throw cannotRead(path, error);
  });
  return stats.isDirectory() ? filesUnder(path, log) : [{ path, size: stats.isFile() ? stats.size : NaN }];
}

export async function readAuditLogs(log: AuditLog, paths: readonly string[]): Promise<void> {
  const files = (await Promise.all(paths.map((path) => filesAt(path, log)))).flat();
  const total = files.reduce((sum, { size }) => sum + size, 0);
  let done = 0;
  async function* bytesOf(path: string): AsyncIterable<Buffer> {
    for await (const piece of (path === '-' ? process.stdin : createReadStream(path)) as AsyncIterable<Buffer>) {
      done += piece.length;
      yield piece;
    }
  }
  const stopProgress = showProgress(
    () => `Reading: ${mebibytes(done)}${total ? ` of ${mebibytes(total)}` : ''} MiB, ${counted(log.writes, 'write')}`,
  );
  try {
    for (const { path } of files) {
      await log.read(bytesOf(path), nameOfFile(path)).catch((error: unknown) => {
        throw cannotRead(path, error);
      });
    }
  } finally {
    stopProgress();
  }
  if (!log.whole.isEmpty) return;
  throw new UsageError(
    [`there is no audit event in ${paths.map(nameOfFile).join(', ')}`, ...log.passedOver.notes.slice(0, 1)].join('. '),
  );
}
