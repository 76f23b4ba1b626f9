// What the certificate Secret should hold next. Each step keeps every certificate that is being served trusted:
// a new authority joins the bundle, signs only once it has been published, and the old one leaves last.
import type { X509Certificate } from 'node:crypto';
import * as pem from './pem.js';

/** `ca.crt` is a bundle, and `ca.key` belongs to its first certificate. */
export type SecretData = Record<'ca.crt' | 'ca.key' | 'tls.crt' | 'tls.key', string>;

interface Situation {
  readonly hosts: readonly string[];
  readonly lifetimeMs: number;
  readonly now: number;
  /** The authorities that have been in the webhook's caBundle for long enough that the API server trusts them. */
  readonly published: readonly X509Certificate[];
  /** The authorities of the certificate that this replica serves. They stay trusted if the Secret is deleted. */
  readonly inUse: readonly X509Certificate[];
}

/** An authority lasts this many times as long as a serving certificate. */
const AUTHORITY_LIFETIMES = 4;

/** How long every replica gets to pick up a new serving certificate. */
const handoverMs = (lifetimeMs: number): number => Math.min(10 * 60_000, lifetimeMs / 2);

export const servingPair = (data: SecretData): pem.KeyPair => ({ cert: data['tls.crt'], key: data['tls.key'] });

const authorityPair = (data: SecretData): pem.KeyPair => ({ cert: data['ca.crt'], key: data['ca.key'] });

const liveAuthorities = (data: SecretData, now: number): X509Certificate[] =>
  pem.certificatesIn(data['ca.crt']).filter((authority) => pem.expiryOf(authority) > now);

function usableServing(data: SecretData, { hosts, now }: Situation): X509Certificate | undefined {
  const serving = pem.certificateOf(servingPair(data));
  if (!serving || pem.expiryOf(serving) <= now || !pem.namesAll(serving, hosts)) return undefined;
  return pem.isSignedBy(serving, liveAuthorities(data, now)) ? serving : undefined;
}

async function withNewAuthority(data: SecretData, { now, lifetimeMs, inUse }: Situation): Promise<SecretData> {
  const { issueAuthority } = await import('./issue.js');
  const { cert, key } = await issueAuthority(now, AUTHORITY_LIFETIMES * lifetimeMs);
  const bundle = pem.bundleOf([...pem.certificatesIn(cert), ...liveAuthorities(data, now), ...inUse]);
  return { ...data, 'ca.crt': bundle, 'ca.key': key };
}

async function withNewServing(data: SecretData, { hosts, now, lifetimeMs }: Situation): Promise<SecretData> {
  const { issueServing } = await import('./issue.js');
  const { cert, key } = await issueServing(authorityPair(data), hosts, now, lifetimeMs);
  return { ...data, 'tls.crt': cert, 'tls.key': key };
}

/** The Secret's next content, or undefined if it needs no change now. */
export async function nextSecret(data: SecretData, situation: Situation): Promise<SecretData | undefined> {
  const { now, lifetimeMs, published } = situation;
  const authority = pem.certificateOf(authorityPair(data));
  const serving = usableServing(data, situation);
  if (!serving) {
    const canSign = authority && !pem.isDue(authority, now);
    return withNewServing(canSign ? data : await withNewAuthority(data, situation), situation);
  }
  if (!authority) return withNewAuthority(data, situation);
  if (pem.isDue(authority, now)) {
    // The old authority's key is about to be replaced, and the new one can't sign until it is published.
    // So renew the serving certificate first, while the old key is still there.
    const renewed = pem.isSignedBy(serving, [authority]) ? await withNewServing(data, situation) : data;
    return withNewAuthority(renewed, situation);
  }
  if (pem.isDue(serving, now) || !pem.isSignedBy(serving, [authority])) {
    return pem.isSignedBy(authority, published) ? withNewServing(data, situation) : undefined;
  }
  const handedOver = now - pem.issuedAt(serving) > handoverMs(lifetimeMs);
  const hasOldAuthorities = pem.certificatesIn(data['ca.crt']).length > 1;
  return handedOver && hasOldAuthorities ? { ...data, 'ca.crt': pem.bundleOf([authority]) } : undefined;
}
