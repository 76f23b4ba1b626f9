// A history is one object, a policy that names nothing, some replicas, and a cast of writers, all drawn from a seed.
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { inRepo } from '../support/deadband.js';
import { Random } from './random.js';
import { annotation, hasField, label } from './subjects.js';
import * as busy from './writers/busy.js';
import * as following from './writers/following.js';
import * as loops from './writers/loops.js';
import * as meant from './writers/meant.js';
import * as unclear from './writers/unclear.js';

export const PRODUCTION = parse(readFileSync(inRepo('examples/policies/production.yaml'), 'utf8')).spec;
const HOLDING = { ...PRODUCTION, oscillation: { action: 'Hold' }, churn: { action: 'Hold' } };

const MISHAPS = ['restarts', 'partitions', 'clock jumps', 'dry runs', 'stale reads', 'overtaking'];

const anywhere = (key) => [label(key), annotation(key), `/spec/data/${key}`, `/data/${key}`];
const DOUBTFUL = ['/spec/nodeSelector', '/spec/args', '/spec/tags'];
const STATUS_TIMES = ['/status/lastActiveTime', '/status/refreshTime'];

const partsOf = (writers, more) =>
  Object.entries(writers).map(([name, fields]) => ({
    name,
    play: { ...busy, ...following, ...loops, ...meant, ...unclear }[name],
    fields,
    ...more,
  }));

/** Each part takes one of its `fields` for itself, and all that it `claims`. A guest takes none, and joins in there. */
const PARTS = [
  ...partsOf({
    flipper: [label('parent'), ...anywhere('parent')],
    flipperWithNews: [label('parent'), ...anywhere('shard')],
    reformedFlipper: anywhere('zone'),
    fight: [label('parent'), ...anywhere('tier')],
    addAndRemove: anywhere('injected'),
    emptyMapFight: ['/spec/nodeSelector'],
    emptyListFight: ['/spec/args'],
    spellingFight: ['/spec/size'],
    orderFight: ['/spec/tags'],
    shuffler: ['/spec/tags'],
    timeChurn: STATUS_TIMES,
    transitionChurn: ['/status/conditions'],
    revisionReporter: ['/status/conditions'],
    busyQueue: [...anywhere('pending'), '/status/progress', '/status/phase'],
    busyStamper: STATUS_TIMES,
    reporter: [...anywhere('build'), '/status/phase', '/status/phase', '/status/progress'],
    heartbeat: [...STATUS_TIMES, ...STATUS_TIMES, annotation('alive-at')],
    slowToggler: anywhere('shift'),
    requestAndAcknowledgement: anywhere('work'),
    person: [...anywhere('image'), ...DOUBTFUL],
    oneShotTool: [...anywhere('release'), ...DOUBTFUL],
    unannouncedTool: anywhere('chart'),
    waverer: anywhere('mode'),
    racingHeartbeat: STATUS_TIMES,
    flappingInput: anywhere('primary'),
    batchWorker: anywhere('busy'),
    restlessInput: anywhere('backend'),
    emptier: DOUBTFUL,
    steadyHeartbeat: [...STATUS_TIMES, annotation('renewed-at')],
    quickHeartbeat: [...STATUS_TIMES, annotation('renewed-at')],
    refusedWriter: anywhere('quota').slice(1),
  }),
  ...partsOf(
    { person: [label('parent')], newcomer: [label('parent')], slowToggler: [label('parent')] },
    { isGuest: true },
  ),
  // It sends few writes, so it is cast more often.
  ...Array(3).fill(partsOf({ strictController: DOUBTFUL })[0]),
  ...partsOf({ scuffle: [label('team')] }, { claims: Object.keys(unclear.SCUFFLED) }),
  { name: 'scaler', play: meant.switcher([2, 3]), fields: ['/spec/replicas'] },
  { name: 'stateReporter', play: meant.switcher(['Ready', 'Failed']), fields: ['/status/phase'] },
  { name: 'lockHolder', play: meant.switcher(['db-0', 'db-1']), fields: ['leader', 'sync_standby'].map(annotation) },
  {
    name: 'promoter',
    play: meant.switcher(['primary', 'replica']),
    fields: [label('role')],
    kind: 'Pod',
    isGuest: true,
  },
];

function castOf(random, kind) {
  const [cast, taken] = [[], new Set()];
  for (const size = random.between(2, 6); cast.length < size;) {
    const { fields, claims = [], ...part } = random.pick(...PARTS);
    const field = random.pick(...fields);
    const needs = part.isGuest ? [] : [field, ...claims];
    if (needs.some((needed) => taken.has(needed)) || !hasField(kind, field) || (part.kind ?? kind) !== kind) continue;
    for (const needed of needs) taken.add(needed);
    cast.push({ ...part, field, seed: random.bits() });
  }
  return cast;
}

function policyOf({ pick }) {
  return {
    cooldown: pick('2s', '10s', '60s'),
    redundant: { action: pick('Drop', 'Drop', 'Warn'), mixedWrites: pick('Keep', 'Trim') },
    overwrite: { action: pick('Hold', 'Deny', 'Warn', 'Allow'), window: pick('2s', '30s') },
    oscillation: { action: pick('Hold', 'Hold', 'Deny', 'Warn') },
    churn: { action: pick('Hold', 'Hold', 'Warn'), paths: pick(['/status'], ['/status', '/metadata']) },
    wasted: { action: pick('Throttle', 'Warn', 'Warn') },
  };
}

const withThresholds = ({ redundant, oscillation, churn, wasted, ...rest }, { pick }) => ({
  ...rest,
  redundant: { ...redundant, admitOnAttempt: pick(1, 2, 3) },
  oscillation: { ...oscillation, after: pick(2, 3, 5), window: pick('20s', '120s') },
  churn: { ...churn, after: pick(2, 4, 20), window: pick('20s', '120s') },
  wasted: { ...wasted, after: pick(3, 20) },
});

export function historyOf(seed, index) {
  const random = new Random(seed, index);
  const kind = random.oneIn(4) ? random.pick('ConfigMap', 'Secret', 'Pod') : 'Widget';
  return {
    seed: random.bits(),
    kind,
    spec: random.pick(PRODUCTION, HOLDING, policyOf(random), withThresholds(policyOf(random), random)),
    replicas: random.pick(1, 1, 2, 3, 3, 4, 5),
    spread: random.pick('at random', 'at random', 'by connection', 'pinned'),
    mishaps: MISHAPS.filter(() => random.oneIn(2)),
    cast: castOf(random, kind),
  };
}

const millisecondsOf = (duration) => parseInt(duration) * { s: 1000, m: 60_000 }[duration.at(-1)];

/** A spec with the documented defaults, and its durations in milliseconds. */
export function policyFrom(spec) {
  const rule = (name, { window, ...defaults }) => ({
    action: 'Warn',
    ...defaults,
    ...spec[name],
    hasThreshold: ['after', 'admitOnAttempt'].some((key) => spec[name]?.[key] !== undefined),
    window: millisecondsOf(spec[name]?.window ?? window),
  });
  return {
    cooldown: millisecondsOf(spec.cooldown ?? '60s'),
    redundant: rule('redundant', { window: '30m', mixedWrites: 'Keep' }),
    overwrite: rule('overwrite', { window: '30s' }),
    oscillation: rule('oscillation', { after: 3, window: '2m' }),
    churn: rule('churn', { after: 20, window: '2m' }),
  };
}
