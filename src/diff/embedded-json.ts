import { isLosslessNumber, parse } from 'lossless-json';
import type { Value } from '../schema/json.js';
import { spend } from '../schema/step-budget.js';

function sortedJson(value: unknown): string {
  // `isLosslessNumber` only looks for a property of that name, which a user's document could have too.
  if (isLosslessNumber(value) && Object.getPrototypeOf(value) !== Object.prototype) return value.value;
  if (Array.isArray(value)) return `[${value.map(sortedJson).join()}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const members = Object.entries(value).map(([key, child]) => `${JSON.stringify(key)}:${sortedJson(child)}`);
  return `{${members.sort().join()}}`;
}

/** A quick test before parsing. Most strings are not JSON, and a parse error costs more than a whole review. */
const MAY_BE_JSON = /^\s*(?:[[{"]|(?:true|false|null|-?\d[\d.eE+-]*)\s*$)/;

/** The size limit of a ConfigMap. Parsing can take 32 bytes of memory for each character. */
const MAX_LENGTH = 2 ** 20;

const STEPS_PER_PARSE = 200;

/** JSON in a string, without its white space and key order. Numbers keep their digits. */
export function parseEmbeddedJson(value: Value): string | undefined {
  if (typeof value !== 'string' || value.length > MAX_LENGTH || !MAY_BE_JSON.test(value)) return undefined;
  spend(STEPS_PER_PARSE + value.length);
  try {
    return sortedJson(parse(value));
  } catch {
    return undefined;
  }
}
