// What a GitOps tool may be told to ignore. A rule over a whole list of containers or variables would freeze them all.
import type { Change } from '../diff/change.js';
import { haveSameItems } from '../diff/lists.js';
import { isShort, pointerOf, segmentOf, type Path } from '../diff/path.js';
import { isSyncRequest } from '../policy/left-alone.js';
import { canonical, identical, textAt, type Json, type Value } from '../schema/json.js';

/** A field, or an item of a list, in whichever of the two notations can single it out. */
export interface ContestedField {
  readonly pointer?: string;
  /** For an item that has a name. Unlike a pointer, it stays right when the list changes. */
  readonly jq?: string;
}

const NEVER_WHOLE = ['containers', 'initContainers', 'env', 'envFrom', 'args', 'command', 'volumes', 'volumeMounts'];

const MAX_ITEMS = 8;

const itemsOf = (value: Value): Json[] => (Array.isArray(value) ? value : []);

const jqOf = (path: Path): string =>
  `.${path.map((step) => `[${canonical(typeof step === 'string' ? step : step.index)}]`).join('')}`;

/** The items that one side has and the other lacks. A pointer goes by position, so it is for those at the end only. */
function itemsIn({ path, before, after }: Change): ContestedField[] {
  const [shorter = [], longer = []] = [itemsOf(before), itemsOf(after)].sort((a, b) => a.length - b.length);
  if (shorter.length === 0 && !NEVER_WHOLE.includes(segmentOf(path.at(-1) ?? '')))
    return [{ pointer: pointerOf(path) }];
  const isAppended = identical(shorter, longer.slice(0, shorter.length));
  const kept = new Set(shorter.map((item) => textAt(item, 'name')));
  const fields = longer.map((item, index) => {
    const name = textAt(item, 'name');
    return {
      pointer: isAppended && index >= shorter.length ? pointerOf([...path, { index }]) : undefined,
      jq:
        name === undefined || kept.has(name)
          ? undefined
          : `${jqOf(path)}[]? | select(.name == ${JSON.stringify(name)})`,
    };
  });
  // Last first, since a tool that removes one moves the rest up.
  return fields
    .filter(({ pointer, jq }) => pointer ?? jq)
    .reverse()
    .slice(0, MAX_ITEMS);
}

export function contestedFieldsOf(change: Change): ContestedField[] {
  const { path, before, after, parts } = change;
  if (!isShort(path) || isSyncRequest(change)) return [];
  if (!Array.isArray(before) && !Array.isArray(after)) return [{ pointer: pointerOf(path) }];
  const isShuffled = itemsOf(before).length > 0 && haveSameItems(itemsOf(before), itemsOf(after));
  if (isShuffled) return [];
  return parts ? parts.slice(0, MAX_ITEMS).flatMap(contestedFieldsOf) : itemsIn(change);
}
