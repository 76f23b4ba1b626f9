// `list-type: set` promises unique items. Some authors use it for that alone, on a list whose order matters.
import type { OpenApiSchema } from './openapi.js';

const SAYS_ORDERED =
  /\b(?:order of|in (?:the )?order(?! to)|ordered|order matters|prefer(?:ence|red)|precedence|priority|first|primary)\b/i;
const SAYS_UNORDERED = /\b(?:any order|order (?:does not|doesn't) matter|unordered)\b/i;

/** Lists that are tried from first to last, though their descriptions don't say so. */
const TRIED_IN_ORDER = /\b(?:DNS (?:name ?server|search)|cipher suites)/i;

/** Whether the list is marked as a set, and its description gives no sign that the order matters. */
export function isTrueSet({ description = '', 'x-kubernetes-list-type': listType }: OpenApiSchema): boolean {
  if (listType !== 'set') return false;
  return SAYS_UNORDERED.test(description) || !(SAYS_ORDERED.test(description) || TRIED_IN_ORDER.test(description));
}
