// The six promises, as checks on one review. Each throws if it is broken, and returns whether the review put it to the test.
import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import { logOutcome } from '../../dist/report/log.js';
import { eventOf } from '../../dist/report/event.js';
import { compare, entriesOf, fieldsOf, isMap } from './field-managers.js';
import { CANARY } from './histories.js';
import { contentOf } from './model-server.js';

const actionOf = ({ outcome }) => outcome.findings[0]?.action;

const isTrimmed = (review) => review.policy.redundant.mixedWrites === 'Trim' && review.outcome.findings[0]?.partial;

function logOf({ outcome }) {
  const lines = [];
  const write = (fields, message) => lines.push({ ...fields, message });
  logOutcome({ info: write, warn: write }, outcome);
  return lines;
}

/** What the field's value means, where the histories spell it in more than one way. */
function meaningOf(object, field) {
  const value = fieldsOf(object).get(field);
  if (field.endsWith('conditions')) return value?.length;
  if (typeof value === 'object' && (isMap(value) || value.length === 0)) return undefined;
  return value === '1024Mi' ? '1Gi' : value;
}

function realChanges(before, after) {
  const { set, removed } = compare(before, after);
  return [...set, ...removed].filter((field) => !isDeepStrictEqual(meaningOf(before, field), meaningOf(after, field)));
}

/** A replica may see only one side of a fight, so after a pass it takes any of these as a sign of change. */
function signsAt(object, field) {
  const times = entriesOf(object)
    .filter(({ fields }) => fields.includes(field))
    .map(({ time = '' }) => time);
  return times.sort().at(-1) || object.metadata.generation;
}

/** Brings the replica's note on this writer and field up to date, and tells whether its cooldown is over. */
function isDueAt(field, { replica: { notes }, write, before, now, policy }, isStopped) {
  const key = `${field}|${write.user}`;
  if ((notes.get(key)?.passedAt ?? signsAt(before, field)) !== signsAt(before, field)) notes.delete(key);
  const stop = notes.get(key);
  if (stop && !isStopped) stop.passedAt = signsAt(before, field);
  if (!stop && isStopped) notes.set(key, { field, since: now });
  return stop !== undefined && now - stop.since >= 1000 * parseInt(policy.cooldown);
}

function nobodyIsStranded(review) {
  const { replicas, write, before, sent, after, outcome } = review;
  const isStopped = ['Hold', 'Deny'].includes(actionOf(review));
  const attempted = outcome.excluded || review.unready || write.dryRun ? [] : realChanges(before, sent);
  const due = attempted.filter((field) => isDueAt(field, review, isStopped));
  assert.ok(!isStopped || due.length === 0, `${write.user} is still stopped at ${due.join()}`);
  const changed = realChanges(before, after);
  for (const { notes } of replicas)
    for (const [key, { field }] of notes) if (changed.includes(field)) notes.delete(key);
  return due.length > 0;
}

export const PROMISES = {
  'an undone write is a true no-op'(review) {
    if (!review.patch || isTrimmed(review)) return false;
    assert.deepEqual(review.patched, review.before);
    assert.equal(review.written, false);
    return true;
  },

  'no write is torn'(review) {
    const { before, sent, patched, patch } = review;
    if (isTrimmed(review)) assert.deepEqual(realChanges(sent, patched), []);
    else assert.ok([sent, before].some((whole) => isDeepStrictEqual(contentOf(patched), contentOf(whole))));
    if (actionOf(review) === 'Drop') assert.deepEqual(realChanges(sent, patched), []);
    return Boolean(patch);
  },

  'nobody is stranded': nobodyIsStranded,

  'doubt and failure allow'({ unready, outcome, response }) {
    if (!unready && !outcome.excluded && !outcome.doubt) return false;
    assert.deepEqual(response, { uid: response.uid, allowed: true });
    assert.equal(outcome.remembered, undefined);
    return true;
  },

  'nothing is silent'(review) {
    const { response, patch } = review;
    if (response.allowed && !patch) return false;
    assert.match(
      response.allowed ? response.warnings[0] : response.status.message,
      /^deadband: \w+: .*(dropped|trimmed|held|denied|throttled)/,
    );
    assert.match(logOf(review)[0].action, /Drop|Hold|Deny|Throttle/);
    return true;
  },

  "a Secret's values never leave"(review) {
    const { before, response, patch, outcome, replica } = review;
    if (before.kind !== 'Secret') return false;
    const events = outcome.findings.map((finding) => eventOf(finding, 'replica', 0));
    assert.equal(patch, undefined);
    assert.doesNotMatch(
      JSON.stringify([response, outcome.findings, logOf(review), events, replica.reviewer.history.entries()]),
      RegExp(CANARY),
    );
    return outcome.findings.length > 0;
  },
};
