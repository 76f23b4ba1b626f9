// The Lease that says which replica leads, and how the others reach it.
import { GROUP } from '../../policy/spec.js';
import type { Resource } from '../connection/client.js';

/**
 * A Lease that has not changed for this long may be taken.
 * If the leader has died, each standby judges by itself until then.
 */
export const LEASE_DURATION_SECONDS = 10;

const ADDRESS = `${GROUP}/address`;
const FINGERPRINT = `${GROUP}/certificate-sha256`;

export interface Lease extends Resource {
  readonly spec?: {
    readonly holderIdentity?: string;
    readonly leaseDurationSeconds?: number;
    readonly acquireTime?: string;
    readonly renewTime?: string;
    readonly leaseTransitions?: number;
  };
}

export interface Holder {
  readonly identity: string;
  /** The host and port of its webhook. */
  readonly address: string;
  /** The SHA-256 of its serving certificate. */
  readonly fingerprint: string;
}

/** Undefined if the Lease has been released. */
export function holderOf({ metadata: { annotations = {} }, spec }: Lease): Holder | undefined {
  if (!spec?.holderIdentity) return undefined;
  return {
    identity: spec.holderIdentity,
    address: annotations[ADDRESS] ?? '',
    fingerprint: annotations[FINGERPRINT] ?? '',
  };
}

/** The API server takes a MicroTime only with all six digits. */
const microTime = (time: number): string => new Date(time).toISOString().replace('Z', '000Z');

/** The Lease as it is once the holder has taken or renewed it. */
export function heldBy({ identity, address, fingerprint }: Holder, { metadata, spec }: Lease, now: number): Lease {
  const isRenewal = spec?.holderIdentity === identity;
  const transitions = spec?.leaseTransitions ?? 0;
  return {
    metadata: { ...metadata, annotations: { ...metadata.annotations, [ADDRESS]: address, [FINGERPRINT]: fingerprint } },
    spec: {
      holderIdentity: identity,
      leaseDurationSeconds: LEASE_DURATION_SECONDS,
      acquireTime: isRenewal ? spec.acquireTime : microTime(now),
      renewTime: microTime(now),
      leaseTransitions: isRenewal || !spec ? transitions : transitions + 1,
    },
  };
}

export const released = ({ metadata, spec }: Lease): Lease => ({ metadata, spec: { ...spec, holderIdentity: '' } });
