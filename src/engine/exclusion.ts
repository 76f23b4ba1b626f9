import type { Write } from '../history/write.js';
import { GROUP } from '../policy/spec.js';
import { member, textAt, type JsonObject } from '../schema/json.js';
import type { Exclusion } from './outcome.js';

const isIgnored = (object: JsonObject): boolean =>
  textAt(member(object.metadata, 'annotations'), `${GROUP}/ignore`) === 'true';

/** The API server answers a write that was made for another version, or another object, with 409. */
function isStale({ object, oldObject }: Write): boolean {
  return ['resourceVersion', 'uid'].some((field) => {
    const [sent, stored] = [textAt(object.metadata, field), textAt(oldObject.metadata, field)];
    return Boolean(sent && stored) && sent !== stored;
  });
}

export function exclusionOf(write: Write): Exclusion | undefined {
  if (write.kind.group === GROUP) return 'own-object';
  if (isIgnored(write.object) || isIgnored(write.oldObject)) return 'ignored';
  return !write.source.settled && isStale(write) ? 'stale' : undefined;
}
