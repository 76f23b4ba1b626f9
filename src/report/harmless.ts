// Which texts are known to hold no credential. No list of what looks like one can be complete, so all others are hidden.
import { shapeAt, type Path } from '../diff/path.js';
import { parseQuantity } from '../diff/quantity.js';
import { parseDuration } from '../diff/time.js';
import type { Shape } from '../schema/shape.js';

/** Where a text stands in its object. */
interface Field {
  /** With `*` for list items, and keys as they are. */
  readonly pattern: string;
  readonly shape: Shape;
  /** It is a field of one of Kubernetes' own types, so its name says what it is. */
  readonly isBuiltIn: boolean;
}

/** RFC 3339, and Go's Time.String. */
const TIME =
  /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z| ?[+-]\d\d:?\d\d(?: [A-Z]{3,5})?)(?: m=[+-][\d.]+)?$/;

const LABEL_VALUE = /^[\w.-]{1,63}$/;
const IMAGE = /^[a-z\d][a-z\d.-]*(?::\d+)?(?:\/[a-z\d._-]+)*(?::\w[\w.-]*)?(?:@sha\d+:[\da-f]+)?$/;
const QUALIFIED_NAME = /^[\w.:/-]{1,317}$/;

/** Kubernetes' schemas don't list the values of every enum. These end the names of such fields. */
const BUILT_IN_ENUM = /(?:type|policy|mode|protocol|scheme|phase|operator|effect|affinity|kind|apiGroup|apiVersion)$/i;

const CONDITION = String.raw`^ status(?: \S+)* \w*[cC]onditions \*`;
const CONDITION_WORD = new RegExp(`${CONDITION} (?:type|status|reason)$`);
const CONDITION_MESSAGE = new RegExp(`${CONDITION} message$`);

const IDENTITY =
  /^ (?:apiVersion|kind|metadata (?:name|namespace|uid|resourceVersion|finalizers \*|ownerReferences \* \w+))$/;

/** Without a unit, digits may be a PIN. */
const isAmount = (text: string, { shape }: Field): boolean =>
  (parseQuantity(text) ?? parseDuration(text)) !== undefined &&
  (shape.format !== undefined || /^[\d.]{1,6}[a-zµ]/i.test(text));

const HARMLESS: Record<string, (text: string, field: Field) => boolean> = {
  amount: isAmount,
  enum: (text, { shape, pattern, isBuiltIn }) =>
    shape.choices?.includes(text) ?? (isBuiltIn && BUILT_IN_ENUM.test(pattern)),
  label: (text, { pattern }) => / (?:labels|matchLabels|nodeSelector) \S+$/.test(pattern) && LABEL_VALUE.test(text),
  'label in a selector': (text, { pattern }) =>
    / (?:tolerations|taints|matchExpressions) \* (?:key|value|values \*)$/.test(pattern) && QUALIFIED_NAME.test(text),
  image: (text, { pattern }) => /image$/i.test(pattern) && IMAGE.test(text),
  phase: (text, { pattern }) => /^ status (?:phase|state)$/.test(pattern) && /^[A-Za-z]+$/.test(text),
  condition: (_, { pattern }) => CONDITION_WORD.test(pattern),
  identity: (_, { pattern }) => IDENTITY.test(pattern),
  "a list item's name": (text, { pattern }) => pattern.endsWith(' * name') && QUALIFIED_NAME.test(text),
};

const patternAt = (path: Path): string => path.map((step) => ` ${typeof step === 'string' ? step : '*'}`).join('');

/** `root` is the shape of the whole object. */
export function isHarmless(text: string, path: Path, root: Shape): boolean {
  if (text === '' || TIME.test(text)) return true;
  const isBuiltIn = shapeAt(root, path.slice(0, -1)).builtIn !== undefined;
  const field = { pattern: patternAt(path), shape: shapeAt(root, path), isBuiltIn };
  return Object.values(HARMLESS).some((test) => test(text, field));
}

export const isConditionMessage = (path: Path): boolean => CONDITION_MESSAGE.test(patternAt(path));
