// The parts that a policy's schema is built from. Each rule declares its own fields with them.
import { Type, type TProperties, type TSchema } from '@sinclair/typebox';

export const fields = <T extends TProperties>(description: string, properties: T) =>
  Type.Object(properties, { description, additionalProperties: false });

export const optionalFields = <T extends TProperties>(description: string, properties: T) =>
  Type.Partial(fields(description, properties));

export const oneOf = <const T extends string>(description: string, values: readonly T[]) =>
  Type.Unsafe<T>({ type: 'string', enum: values, description });

/** For each list and map, and for the paths of all `equivalences`, or all `yields`, together. */
export const MAX_ITEMS = 1000;

/** A policy that was stored before there were these limits is not held to them. `maxPaths` is our own keyword. */
export const LIMIT_KEYWORDS = ['maxItems', 'maxProperties', 'maxPaths'];

export const listOf = <T extends TSchema>(description: string, item: T, limits = {}) =>
  Type.Array(item, { description, maxItems: MAX_ITEMS, ...limits });

export const DURATION_BOUNDS = { min: '1s', max: '1h' };

/** `boundedDuration` is our own keyword. It is a function in Ajv, and a CEL rule in the CRDs. */
export const duration = (description: string) =>
  Type.String({ description, maxLength: 32, pattern: '^([0-9]+(\\.[0-9]+)?(ms|s|m|h))+$', boundedDuration: true });

export const paths = (description: string) =>
  listOf(
    `${description} JSON Pointers, which cover what is below them. "*" matches within one segment.`,
    Type.String({ pattern: '^(/([^/~]|~[01])+)+$', maxLength: 1024 }),
  );

export const after = (what: string) =>
  Type.Integer({
    minimum: 2,
    description: `How many ${what} make a loop. If this or window is set, the rule uses that count and needs no hot loop.`,
  });

export const timers = oneOf(
  'What happens to a held writer that sends again. Pass stores its write once the stored value is 2s old. Hold makes ' +
    'it wait for the cooldown. The default is Hold where the rule names the path or sets a threshold, and otherwise Pass.',
  ['Pass', 'Hold'],
);

export const action = <const T extends string = never>(...enforcing: T[]) =>
  oneOf('What to do about a finding. The default is Warn.', ['Allow', 'Warn', ...enforcing]);
