// Reads the command's standard output on its way to ours.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants, openSync } from 'node:fs';
import { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';

/** A process that the command left behind may keep its output open for ever. */
const DRAIN_MS = 1000;

export interface OutputTap {
  /** The file descriptor to give to the command. */
  readonly input: number;
  /** For when the command has ended. It resolves once all that it wrote has been passed on. */
  close(): Promise<void>;
}

/** It makes a named pipe at `path`. Node's own pipes are sockets, with which a script can't open /dev/stdout. */
export async function tapOutput(
  path: string,
  destination: NodeJS.WriteStream,
  onLine: (line: string) => void,
): Promise<OutputTap> {
  await promisify(execFile)('mkfifo', [path]);
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  const input = openSync(path, constants.O_WRONLY);
  const reader = new Socket({ fd, writable: false });
  reader.on('data', (bytes) => destination.write(bytes));
  createInterface({ input: reader }).on('line', onLine);
  return {
    input,
    async close() {
      closeSync(input);
      await once(reader, 'end', { signal: AbortSignal.timeout(DRAIN_MS) }).catch(() => undefined);
    },
  };
}
