import fc from 'fast-check';

export const SEEDED = { seed: 1, numRuns: 500 };

/** Passes `t` if the property holds, and otherwise fails it with the shrunk counterexample. */
export const holds = (t, title, property, options) =>
  t.doesNotThrow(() => fc.assert(property, { ...SEEDED, includeErrorInReport: true, ...options }), title);

export const awkwardKey = fc.constantFrom(
  'a',
  'b',
  '',
  '0',
  '-',
  'a/b',
  'a~b',
  '~1',
  '__proto__',
  'constructor',
  'prototype',
  'toString',
  'é',
);

/** With own keys only, as JSON.parse makes them. */
export const mapOf = (key, value) => fc.array(fc.tuple(key, value), { maxLength: 4 }).map(Object.fromEntries);

export const { json, jsonObject } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(null, true, 0, 1, 1.5, '', 'x'),
    fc.array(tie('json'), { maxLength: 3 }),
    tie('jsonObject'),
  ),
  jsonObject: mapOf(awkwardKey, tie('json')),
}));
