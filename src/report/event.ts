import type { Finding } from '../engine/outcome.js';
import { MINUTE } from '../diff/time-units.js';
import { keyOfObject } from '../history/write.js';
import { slugOf } from '../remedies/policy-names.js';
import { apiVersionOf } from '../schema/shape.js';
import { warningOf } from './messages.js';
import { clip, wholeSeconds, writerName } from './text.js';

export const EVENT_INTERVAL_MS = 30 * MINUTE;

/** Every replica gives one finding the same name within an interval, so the API server keeps only the first. */
export function eventOf(finding: Finding, replica: string, now: number) {
  const { kind, name, namespace, uid } = finding.object;
  const time = new Date(now).toISOString();
  const lapse = finding.lapsesAt === undefined ? '' : `, and lapses at ${wholeSeconds(finding.lapsesAt + 999)}`;
  return {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: {
      name: `${slugOf(`${kind}-${name}`, `${keyOfObject(finding.object)}/${finding.rule}`, finding.rule)}.${finding.action.toLowerCase()}.${Math.floor(now / EVENT_INTERVAL_MS)}`,
      // The API server wants the Events of cluster-scoped objects here.
      namespace: namespace ?? 'default',
    },
    involvedObject: { apiVersion: apiVersionOf(finding.object), kind, name, namespace, uid },
    type: 'Warning',
    reason: `Loop${finding.rule.charAt(0).toUpperCase()}${finding.rule.slice(1)}`,
    message: `${warningOf(finding)} (written by ${clip(writerName(finding.writers[0] ?? {}), 256)}${lapse})`,
    source: { component: 'deadband' },
    reportingInstance: replica,
    count: 1,
    firstTimestamp: time,
    lastTimestamp: time,
  };
}
