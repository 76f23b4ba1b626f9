// Serving certificates that live in files: the user's own, or one made in certs/.
import { mkdir, writeFile } from 'node:fs/promises';
import * as pem from '../../cluster/certificates/pem.js';
import type { ErrorSink } from '../../cluster/connection/client.js';
import { repeat } from '../../cluster/timing.js';
import { messageOf } from '../../report/text.js';
import { UsageError } from '../exit.js';
import { readText } from '../files/documents.js';

/** The kubelet swaps a mounted Secret through a symbolic link, which file watches miss. */
const POLL_MS = 500;

const LOCAL = { cert: 'certs/tls.crt', key: 'certs/tls.key', ca: 'certs/ca.crt' };
const LOCAL_LIFETIME_MS = 365 * 24 * 3_600_000;

/** `files` holds the two paths. */
async function readPair(files: pem.KeyPair): Promise<pem.KeyPair> {
  return { cert: await readText(files.cert), key: await readText(files.key) };
}

/** Serves the pair now, and again whenever it changes. A broken replacement leaves the last good one in use. */
export async function followCertificateFiles(
  files: pem.KeyPair,
  serve: (pair: pem.KeyPair) => void,
  { signal, onError }: { signal: AbortSignal; onError: ErrorSink },
): Promise<void> {
  let served: string | undefined;
  async function load(): Promise<void> {
    const pair = await readPair(files);
    if (pair.cert === served) return;
    if (!pem.certificateOf(pair))
      throw new UsageError(`${files.cert} and ${files.key} are not a PEM certificate and its key`);
    serve(pair);
    served = pair.cert;
  }
  await load();
  void repeat(POLL_MS, signal, () =>
    load().catch((error: unknown) => {
      onError('certificate', error);
    }),
  );
}

/** The pair in certs/, made anew if it is missing, due, or for other hosts. */
export async function localCertificate(host: string): Promise<pem.KeyPair> {
  const hosts = [...new Set(['localhost', '127.0.0.1', '::1', host])];
  const existing = await readPair(LOCAL).catch(() => undefined);
  const certificate = existing && pem.certificateOf(existing);
  if (certificate && pem.namesAll(certificate, hosts) && !pem.isDue(certificate, Date.now())) return existing;
  const { issueDisposable } = await import('../../cluster/certificates/issue.js');
  const { cert, key, ca } = await issueDisposable(hosts, LOCAL_LIFETIME_MS);
  await mkdir('certs', { recursive: true }).catch((error: unknown) => {
    throw new UsageError(
      `cannot make a certificate (${messageOf(error)}): pass --tls-cert and --tls-key, or --cert-secret`,
    );
  });
  await Promise.all([writeFile(LOCAL.ca, ca), writeFile(LOCAL.cert, cert), writeFile(LOCAL.key, key, { mode: 0o600 })]);
  return { cert, key };
}
