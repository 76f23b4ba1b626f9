// The diff, the patch and its check each compare the two objects. Parts that are one and the same take them no time.
import type { Json, JsonObject } from '../../schema/json.js';

/** Deeper parts are left as they are. */
const MAX_LEVELS = 32;

const isContainer = (value?: Json): value is Json[] | JsonObject => typeof value === 'object' && value !== null;

function shareItems(ours: Json[], theirs: readonly Json[], level: number): boolean {
  let isSame = ours.length === theirs.length;
  for (let index = 0; index < ours.length && index < theirs.length; index++) {
    if (Object.is(ours[index], theirs[index])) continue;
    if (shareParts(ours[index], theirs[index], level)) ours[index] = theirs[index] ?? null;
    else isSame = false;
  }
  return isSame;
}

function shareMembers(ours: JsonObject, theirs: JsonObject, level: number): boolean {
  const keys = Object.keys(theirs);
  let [isSame, count] = [true, 0];
  for (const key in ours) {
    const isInPlace = key === keys[count++];
    const [own, other] = [ours[key], isInPlace || Object.hasOwn(theirs, key) ? theirs[key] : undefined];
    isSame &&= isInPlace;
    if (Object.is(own, other)) continue;
    if (shareParts(own, other, level)) ours[key] = other ?? null;
    else isSame = false;
  }
  return isSame && count === keys.length;
}

/** Puts each equal part of `theirs` into `ours`, which nothing else may hold yet. Tells whether all of it is equal. */
export function shareParts(ours?: Json, theirs?: Json, level = 0): boolean {
  if (!isContainer(ours) || !isContainer(theirs) || level > MAX_LEVELS) return false;
  if (Array.isArray(ours)) return Array.isArray(theirs) && shareItems(ours, theirs, level + 1);
  return !Array.isArray(theirs) && shareMembers(ours, theirs, level + 1);
}
