// Most of an object's text is its spec and its managers' fields, and most writes leave those as they were. Each such
// part is parsed once, and is then shared by all objects that have it. A diff passes over a shared part at once.
import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { isObject, listAt, type Json, type JsonObject, type Value } from '../../schema/json.js';
import { parsed } from './framing.js';

/** Where each part ends in an API server's JSON. A wrong end gives a part that doesn't parse. */
const FIELDS = String.raw`"fieldsV1":\{.*?(?:\}(?=,"(?:manager|subresource)":|\}(?:\]|,\{"manager":))|$)`;
const SPEC = String.raw`"spec":\{.*?(?:\}(?=,"status":\{|\}$)|$)`;

/** All that follows the first spec is passed over, since a status may hold thousands of other objects. */
const PART = new RegExp(`${FIELDS}|${SPEC}(.*)`, 'gs');

/** Counted as the JSON text of the objects that the parts are from, since a slice keeps all of that in memory. */
const MAX_BYTES = 4 * 2 ** 20;

/** Stands in a part's place while the rest is parsed. No object has it by chance. */
const PLACEHOLDER = randomUUID().slice(0, 18);

/** Whether the parts were the object's own. Some may be those of another object inside it. */
function fillIn(object: JsonObject, parts: readonly Value[]): boolean {
  let filled = 0;
  const fill = (holder: Json, key: string): void => {
    if (isObject(holder) && holder[key] === PLACEHOLDER) holder[key] = parts[filled++] ?? null;
  };
  for (const key in object) {
    if (key === 'spec') fill(object, key);
    if (key === 'metadata') for (const entry of listAt(object.metadata, 'managedFields')) fill(entry, 'fieldsV1');
  }
  return filled === parts.length;
}

export class SharedParts {
  private readonly byText = new LRUCache<string, JsonObject>({ maxSize: MAX_BYTES });

  /** The same as `parsed` gives. It must not be changed. */
  parse(text: string): Value {
    const parts: Value[] = [];
    const outline = text.replace(PART, (found, rest: string = '') => {
      const valueAt = found.indexOf('{');
      parts.push(this.partOf(found.slice(valueAt, found.length - rest.length), text.length));
      return `${found.slice(0, valueAt)}"${PLACEHOLDER}"${rest}`;
    });
    const object = parts.includes(undefined) ? undefined : parsed(outline);
    return isObject(object) && fillIn(object, parts) ? object : parsed(text);
  }

  private partOf(text: string, size: number): Value {
    const known = this.byText.get(text);
    if (known) return known;
    const part = parsed(text);
    if (isObject(part)) this.byText.set(text, part, { size });
    return part;
  }
}
