// Random histories of writes to one object. Values are few, so that flips and repeats are common.
import fc from 'fast-check';
import { condition, secret, widget } from '../support/objects.js';

/** In every value of the Secret, so that a leak of any can be searched for. */
export const CANARY = 'canary';

const metadata = { namespace: 'shop', labels: { app: 'web' }, annotations: { owner: 'sre' } };

export const SUBJECTS = {
  Widget: widget({ metadata, spec: { colour: 'red', size: '1Gi', count: 1 } }),
  Secret: secret({ metadata, data: { user: CANARY } }),
};

const oneOf = (...values) => fc.constantFrom(...values);
const edit = (pointer, values) => values.map((value) => [pointer.split('/'), value]);
const stamp = fc.nat(3600).map((seconds) => new Date(Date.UTC(2026, 0, 1, 0, 0, seconds)).toISOString());

const LABEL = edit('metadata/labels/team', oneOf('red', 'blue', null));
const STAMP = edit(
  'metadata/annotations/stamp',
  stamp.map((time) => `${CANARY} ${time}`),
);

const EDITS = {
  Widget: [
    LABEL,
    STAMP,
    edit('spec/colour', oneOf('red', 'green')),
    edit('spec/size', oneOf('1Gi', '1024Mi', '1Gi', '1024Mi', '2Gi')),
    edit('spec/nodeSelector', oneOf({}, null)),
    edit('spec/args', oneOf([], null, ['--verbose'])),
    edit('spec/replicas', oneOf(1, 2)),
  ],
  Secret: [LABEL, STAMP, edit('data/password', oneOf(`${CANARY}1`, `${CANARY}2`, null))],
};

const STATUS_EDITS = [
  edit('status/phase', oneOf('Ready', 'Failed')),
  edit(
    'status/conditions',
    stamp.map((lastTransitionTime) => [condition('Ready', { lastTransitionTime })]),
  ),
  edit('status/lastActiveTime', stamp),
];

const WRITERS = [
  { user: 'alice', manager: 'alice' },
  { user: 'bob', manager: 'manager' },
  { user: 'carol', manager: 'manager' },
  { user: 'system:serviceaccount:kube-system:dave', manager: 'dave' },
];

const rarely = fc.nat(11).map((roll) => roll === 7);

function writeOf(kind, favourites) {
  const editsFrom = (choices) =>
    fc.uniqueArray(fc.oneof(...choices), { minLength: 1, maxLength: 2, selector: ([keys]) => keys.join() });
  const single = fc.oneof(...favourites).map((only) => [only]);
  const main = fc.record({
    verb: oneOf('put', 'merge', 'apply'),
    edits: fc.oneof(single, single, single, editsFrom(EDITS[kind])),
  });
  const status = fc.record({
    verb: oneOf('put', 'merge'),
    subresource: fc.constant('status'),
    edits: editsFrom(STATUS_EDITS),
  });
  const what = kind === 'Widget' ? fc.oneof(main, main, main, status) : main;
  const how = fc.record({ staleRead: rarely, dryRun: rarely, replica: fc.nat(4) });
  return fc.tuple(oneOf(...WRITERS), what, how).map((parts) => Object.assign({}, ...parts));
}

const policyOf = (durations) =>
  fc.record({
    cooldown: oneOf(...durations),
    redundant: fc.record({
      action: oneOf('Drop', 'Drop', 'Warn'),
      admitOnAttempt: oneOf(1, 3),
      mixedWrites: oneOf('Keep', 'Keep', 'Trim'),
    }),
    overwrite: fc.record({ action: oneOf('Hold', 'Deny', 'Warn', 'Allow'), window: oneOf(...durations) }),
    oscillation: fc.record({ action: oneOf('Hold', 'Hold', 'Deny', 'Warn'), after: oneOf(2, 3) }),
    churn: fc.record({
      action: oneOf('Hold', 'Warn'),
      after: oneOf(2, 4),
      paths: oneOf(['/status'], ['/status', '/metadata']),
    }),
    wasted: fc.record({ action: oneOf('Throttle', 'Warn'), after: oneOf(3, 20) }),
  });

function stepOf(write) {
  return fc.record({
    write,
    /** How often a writer that is stopped sends the write again. */
    retries: oneOf(0, 0, 1, 6),
    waitMs: oneOf(0, 0, 50, 50, 400, 1200, 1200, 6000),
    /** Stored between the write's first review and its turn at etcd, so that it conflicts or is reviewed again. */
    interloper: fc
      .option(write, { freq: 2, nil: undefined })
      .chain((other) => rarely.map((happens) => (happens ? other : undefined))),
    mishap: fc.oneof(
      { arbitrary: fc.constant(undefined), weight: 40 },
      { arbitrary: oneOf('restart', 'clock-ahead', 'clock-back'), weight: 1 },
    ),
  });
}

export const historyOf = ({
  kinds = ['Widget', 'Widget', 'Secret'],
  steps = 80,
  durations = ['2s', '10s', '60s'],
} = {}) =>
  oneOf(...kinds).chain((kind) =>
    fc.subarray(EDITS[kind], { minLength: 1, maxLength: 2 }).chain((favourites) =>
      fc.record({
        kind: fc.constant(kind),
        policy: policyOf(durations),
        replicas: fc.integer({ min: 1, max: 5 }),
        steps: fc.array(stepOf(writeOf(kind, favourites)), { maxLength: steps, size: 'max' }),
      }),
    ),
  );
