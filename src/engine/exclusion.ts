import type { Write } from '../history/write.js';
import { GROUP } from '../policy/spec.js';
import { member, textAt, type JsonObject } from '../schema/json.js';
import type { Exclusion } from './outcome.js';

const isIgnored = (object: JsonObject): boolean =>
  textAt(member(object.metadata, 'annotations'), `${GROUP}/ignore`) === 'true';

export function exclusionOf(write: Write): Exclusion | undefined {
  if (write.kind.group === GROUP) return 'own-object';
  return isIgnored(write.object) || isIgnored(write.oldObject) ? 'ignored' : undefined;
}
