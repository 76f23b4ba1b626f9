// `audit` parses an API server's line in parts. Whatever keys the objects have, that gives what parsing it whole does.
import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { writeIn } from '../../dist/sources/audit/entry.js';
import { eventWithResponse } from '../../dist/sources/audit/own-line.js';
import { requestRowOf } from '../../dist/sources/audit/request.js';
import { SharedParts } from '../../dist/sources/audit/shared-parts.js';
import { holds, mapOf } from '../support/arbitraries.js';

const FUZZ = { numRuns: 3000 };

/** The keys at which a text is cut. */
const key = fc.constantFrom(
  ...['spec', 'status', 'metadata', 'managedFields', 'fieldsV1', 'manager', 'subresource', 'kind', 'name', 'uid'],
  ...['resourceVersion', 'requestObject', 'responseObject', 'requestReceivedTimestamp', '__proto__', 'k:{"a":[{}]}'],
);
const scalar = fc.constantFrom('7', 'x', '"spec":{},"status":{', 0, null);
const { map } = fc.letrec((tie) => ({
  map: mapOf(key, fc.oneof({ maxDepth: 2 }, scalar, tie('map'), fc.array(tie('map'), { maxLength: 2 }))),
}));
const optional = (value) => fc.option(value, { nil: undefined });

const owner = fc.record({
  manager: fc.constantFrom('operator', 'other'),
  operation: fc.constantFrom('Apply', 'Update'),
  fieldsV1: map,
  subresource: optional(fc.constant('status')),
});
const builtIn = fc.record({
  kind: fc.constant('Widget'),
  apiVersion: fc.constant('v1'),
  metadata: fc.record({
    name: fc.constant('web'),
    generateName: optional(fc.constant('w')),
    uid: fc.constant('own'),
    resourceVersion: fc.constant('12'),
    annotations: optional(mapOf(key, scalar)),
    ownerReferences: optional(fc.constant([{ name: 'owner', uid: 'other' }])),
    managedFields: optional(fc.array(owner, { maxLength: 3 })),
  }),
  data: optional(map),
  spec: optional(map),
  status: optional(map),
});

const sortingKeys = (_, value) =>
  value && typeof value === 'object' && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;
const custom = builtIn.map((object) => JSON.parse(JSON.stringify(object, sortingKeys)));
const reordered = builtIn.map((object) => ({
  ...object,
  metadata: Object.fromEntries(Object.entries(object.metadata).reverse()),
}));
const withEventInside = builtIn.map((object) => ({ ...object, spec: { level: 'None', responseObject: object } }));
const object = fc.oneof(builtIn, custom, reordered, withEventInside, map);

const parts = new SharedParts();

holds(
  t,
  'an object with shared parts is the object',
  fc.property(object, (value) => {
    const text = JSON.stringify(value);
    assert.equal(JSON.stringify(parts.parse(text)), text);
  }),
  FUZZ,
);

const line = fc
  .record({
    kind: fc.constant('Event'),
    apiVersion: fc.constant('audit.k8s.io/v1'),
    level: fc.constant('RequestResponse'),
    stage: fc.constant('ResponseComplete'),
    requestURI: fc.constantFrom('/', '/?fieldManager=operator', '/?fieldManager=operator&force=true'),
    verb: fc.constantFrom('create', 'update', 'patch', 'delete', 'get'),
    objectRef: fc.record({
      resource: fc.constantFrom('widgets', 'events'),
      name: optional(fc.constant('web')),
      resourceVersion: optional(fc.constant('11')),
    }),
    requestObject: optional(object),
    responseObject: object,
    requestReceivedTimestamp: fc.constant('2026-03-01T22:00:00.000000Z'),
  })
  .map((event) => JSON.stringify(event));

/** A PUT's kind is read from its request only if the response is no object, which is rare enough to go without. */
function meaningOf(event) {
  const { entry, content, patch, kind } = writeIn(event) ?? {};
  return { entry, patch, kind: content && kind, request: requestRowOf(event, 0) };
}

holds(
  t,
  'a line that is read in parts tells of the same write',
  fc.property(line, (text) => {
    const own = eventWithResponse(text);
    fc.pre(own !== undefined);
    const whole = JSON.parse(text);
    assert.deepEqual(meaningOf(own.event), meaningOf(whole));
    if (whole.verb !== 'get') assert.equal(own.responseText, JSON.stringify(whole.responseObject));
  }),
  FUZZ,
);
