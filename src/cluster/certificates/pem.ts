import { createPrivateKey, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';

/** Both in PEM. */
export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

/** A certificate is valid from this long before it was made, for API servers whose clocks are behind. */
export const BACKDATE_MS = 60 * 60_000;

function readCertificate(pem: string): X509Certificate | undefined {
  try {
    return new X509Certificate(pem);
  } catch {
    return undefined;
  }
}

/** The readable certificates in a bundle. */
export const certificatesIn = (bundle: string): X509Certificate[] =>
  bundle.split(/(?=-----BEGIN CERTIFICATE-----)/).flatMap((pem) => readCertificate(pem) ?? []);

export const bundleOf = (certificates: readonly X509Certificate[]): string =>
  [...new Set(certificates.map(String))].join('');

/** The pair's certificate, if both parts are readable and belong together. */
export function certificateOf({ cert, key }: KeyPair): X509Certificate | undefined {
  try {
    const certificate = new X509Certificate(cert);
    return certificate.checkPrivateKey(createPrivateKey(key)) ? certificate : undefined;
  } catch {
    return undefined;
  }
}

export const expiryOf = (certificate: X509Certificate): number => Date.parse(certificate.validTo);

export const issuedAt = (certificate: X509Certificate): number => Date.parse(certificate.validFrom) + BACKDATE_MS;

export const isSignedBy = (certificate: X509Certificate, authorities: readonly X509Certificate[]): boolean =>
  authorities.some(({ publicKey }) => certificate.verify(publicKey));

export const namesAll = (certificate: X509Certificate, hosts: readonly string[]): boolean =>
  hosts.every((host) => (isIP(host) ? certificate.checkIP(host) : certificate.checkHost(host)));

/** Whether it has reached the last third of its life. */
export const isDue = (certificate: X509Certificate, now: number): boolean =>
  expiryOf(certificate) - now < (expiryOf(certificate) - issuedAt(certificate)) / 3;
