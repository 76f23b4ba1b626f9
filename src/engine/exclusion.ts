import { GROUP } from '../policy/spec.js';
import { member, textAt, type JsonObject } from '../schema/json.js';
import type { Exclusion } from './outcome.js';
import type { Request } from './request.js';

export const isIgnored = (object: JsonObject): boolean =>
  textAt(member(object.metadata, 'annotations'), `${GROUP}/ignore`) === 'true';

/** The API server answers a write that was made for another version, or another object, with 409. */
function isStale({ object, oldObject }: Request): boolean {
  return ['resourceVersion', 'uid'].some((field) => {
    const [sent, stored] = [textAt(object.metadata, field), textAt(oldObject.metadata, field)];
    return Boolean(sent && stored) && sent !== stored;
  });
}

export function exclusionOf(request: Request): Exclusion | undefined {
  if (request.kind.group === GROUP) return 'own-object';
  if (isIgnored(request.object) || isIgnored(request.oldObject)) return 'ignored';
  return request.stage !== 'watch' && isStale(request) ? 'stale' : undefined;
}
