// `--keep-logs`: copies of the audit logs, for `deadband audit`.
import { access, constants, copyFile, mkdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { counted, messageOf } from '../../report/text.js';
import { note } from '../console.js';
import { UsageError } from '../exit.js';
import type { Server } from './api-server-wrapper.js';

/** Proves at once that `folder` can be written, and gives a function that copies the logs there. */
export async function logKeeper(folder: string | undefined): Promise<(servers: readonly Server[]) => Promise<void>> {
  if (folder === undefined) return () => Promise.resolve();
  const fail = (error: unknown): never => {
    throw new UsageError(`cannot keep the logs in ${folder}: ${messageOf(error)}`);
  };
  await mkdir(folder, { recursive: true, mode: 0o700 }).catch(fail);
  await access(folder, constants.W_OK).catch(fail);
  return async (servers) => {
    for (const [index, { log, startedIn }] of servers.entries())
      await copyFile(log, join(folder, `${index + 1}-${basename(startedIn)}.log`)).catch(fail);
    note(`Kept ${counted(servers.length, 'audit log')} in ${folder}. They hold whole objects, Secrets too.`);
  };
}
