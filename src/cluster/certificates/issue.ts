// Makes certificates. Import it on demand: the X.509 library is large, and reading one needs only node:crypto.
import 'reflect-metadata';
import { randomBytes, webcrypto } from 'node:crypto';
import { isIP } from 'node:net';
import * as x509 from '@peculiar/x509';
import { BACKDATE_MS, type KeyPair } from './pem.js';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };

const { subtle } = webcrypto;

interface CertificateRequest {
  readonly subject: string;
  readonly extensions: x509.Extension[];
  readonly issuer?: KeyPair;
  readonly now: number;
  readonly lifetimeMs: number;
}

const importKey = (pem: string): Promise<webcrypto.CryptoKey> =>
  subtle.importKey('pkcs8', x509.PemConverter.decodeFirst(pem), ALGORITHM, false, ['sign']);

async function issue({ subject, extensions, issuer, now, lifetimeMs }: CertificateRequest): Promise<KeyPair> {
  const { publicKey, privateKey } = await subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const certificate = await x509.X509CertificateGenerator.create({
    subject,
    issuer: issuer ? new x509.X509Certificate(issuer.cert).subject : subject,
    notBefore: new Date(now - BACKDATE_MS),
    notAfter: new Date(now + lifetimeMs),
    publicKey,
    signingKey: issuer ? await importKey(issuer.key) : privateKey,
    signingAlgorithm: ALGORITHM,
    extensions,
  });
  const key = x509.PemConverter.encode(await subtle.exportKey('pkcs8', privateKey), 'PRIVATE KEY');
  return { cert: `${certificate.toString('pem')}\n`, key: `${key}\n` };
}

export const issueAuthority = (now: number, lifetimeMs: number): Promise<KeyPair> =>
  issue({
    // Two authorities share a bundle during a renewal, so each has a name of its own.
    subject: `CN=deadband CA ${randomBytes(4).toString('hex')}`,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ],
    now,
    lifetimeMs,
  });

export const issueServing = (issuer: KeyPair, hosts: readonly string[], now: number, lifetimeMs: number) =>
  issue({
    subject: 'CN=deadband',
    extensions: [
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension(hosts.map((value) => ({ type: isIP(value) ? 'ip' : 'dns', value }))),
    ],
    issuer,
    now,
    lifetimeMs,
  });

/** A serving certificate under an authority whose key is thrown away. */
export async function issueDisposable(hosts: readonly string[], lifetimeMs: number): Promise<KeyPair & { ca: string }> {
  const authority = await issueAuthority(Date.now(), lifetimeMs);
  return { ...(await issueServing(authority, hosts, Date.now(), lifetimeMs)), ca: authority.cert };
}
