// The private folder for a run's audit logs, which hold Secrets.
import { lstat, mkdtemp, readdir, rm } from 'node:fs/promises';
import { hostname, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

/** Containers may share a temporary folder, and a process id means something on one host only. */
const prefix = (): string => `deadband-check-${hostname().replace(/\W/g, '_')}-`;

/** Its path is absolute, because `go test` runs each package in the package's own folder. */
export const newWorkFolder = (): Promise<string> => mkdtemp(resolve(tmpdir(), `${prefix()}${process.pid}-`));

/** An API server that the command left running may still add a file. */
export const removeWorkFolder = (folder: string): Promise<void> =>
  rm(folder, { recursive: true, force: true, maxRetries: 3 });

/** Our own id doesn't count, since in a container each run may get the id that the killed one had. */
function isAnotherLiveProcess(pid: number): boolean {
  try {
    return pid !== process.pid && process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Removes this user's folders whose run was killed, and gives their paths. It must come before `newWorkFolder`. */
export async function clearAbandonedFolders(): Promise<string[]> {
  const pattern = new RegExp(`^${prefix()}(\\d+)-`);
  const removed: string[] = [];
  for (const name of await readdir(tmpdir())) {
    const pid = pattern.exec(name)?.[1];
    if (pid === undefined || isAnotherLiveProcess(Number(pid))) continue;
    const folder = join(tmpdir(), name);
    // Another run may be clearing it too.
    const stats = await lstat(folder).catch(() => undefined);
    if (!stats || stats.uid !== process.getuid?.()) continue;
    await removeWorkFolder(folder);
    removed.push(folder);
  }
  return removed;
}
