// More looping objects than there may be reports or Events.
import { Agent } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { accountOf } from '../support/api-client.js';
import { fileWith, policy } from '../support/deadband.js';
import { configMap, edited, inNamespace } from '../support/objects.js';
import { until } from '../support/processes.js';
import { admissionReview } from '../support/reviews.js';

export const MAX_REPORTS = 40;
export const REPORTS = '/apis/deadband.dev/v1alpha1/loopreports';

/** With a threshold, `findingOn` is a loop by count, and needs no time to become hot. */
export const BY_COUNT = policy({
  match: { kinds: [{ group: '', kind: 'ConfigMap' }] },
  redundant: { admitOnAttempt: 3 },
});

/** The cluster for a storm. */
export const twoCappedReplicas = () => ({
  replicas: 2,
  serveArgs: [`--max-reports=${MAX_REPORTS}`, `--policy=${fileWith(BY_COUNT)}`],
});

/** Several of a replica's rounds of publishing, in which it would go past a cap that it didn't keep. */
const ROUNDS_MS = 2000;

/** A redundant write. With no uid a report has no owner, and the garbage collector leaves it to be counted. */
export function findingOn(namespace, name, writer = `operator-of-${namespace}`) {
  const stored = inNamespace(namespace, configMap({ metadata: { name } }));
  const written = edited(stored, (copy) => (copy.binaryData = {}));
  return admissionReview(stored, written, { userInfo: { username: accountOf(writer) } });
}

/** It fills one namespace after another. The writers are many, since each gets only a few reports. */
async function rage(replica, namespaces, objects) {
  const agent = new Agent({ ca: replica.ca(), keepAlive: true });
  for (let index = 0; index < objects; index++) {
    const review = findingOn(
      namespaces[Math.floor((index * namespaces.length) / objects)],
      `storm-${index}`,
      `storm-${index % 40}`,
    );
    await Promise.all([replica.post(review, '/mutate', { agent }), replica.post(review, '/mutate', { agent })]);
  }
  agent.destroy();
}

/** Each replica in turn is sent half of the looping objects. */
export async function keepsItsCaps(t, { admin, replicas, namespace }, objects) {
  const namespaces = await Promise.all(Array.from({ length: 12 }, () => namespace()));
  const reports = () => admin.list(REPORTS);
  // Earlier tests' loops may still get reports.
  const inStorm = async () => (await reports()).filter(({ metadata }) => namespaces.includes(metadata.namespace));
  const startedAt = Date.now();
  const seconds = () => (Date.now() - startedAt) / 1000;

  // One loop gets one Event, and leaves the rest to others.
  for (let turn = 0; turn < 30; turn++) await replicas[0].post(findingOn(namespaces[0], 'insistent'));
  await rage(replicas[0], namespaces.slice(0, 6), objects / 2);
  // What earlier tests have spent of the burst comes back at one a second.
  await until('a burst of reports', async () => (await inStorm()).length >= 20, 30_000);
  await sleep(ROUNDS_MS);
  const written = (await inStorm()).length;
  t.ok(written <= 20 + seconds(), `the leader wrote 20 reports at once, and then one a second: ${written}`);
  const allEvents = (await admin.list('/api/v1/events')).filter(({ reason }) => reason.startsWith('Loop'));
  const events = allEvents.filter(({ involvedObject }) => /^storm-/.test(involvedObject.name));
  t.ok(allEvents.length >= 25, 'it used what earlier loops had left of its burst of Events');
  t.ok(events.length <= 25 + seconds() / 10, `and ${events.length} Events`);

  await rage(replicas[1], namespaces.slice(6), objects / 2);
  let fullSince = Infinity;
  const staysFull = async () => {
    fullSince = (await reports()).length === MAX_REPORTS ? Math.min(fullSince, Date.now()) : Infinity;
    return Date.now() - fullSince > ROUNDS_MS;
  };
  t.ok(await until('the reports to stay at their cap', staysFull, 40_000), 'the reports stay at their cap');
  const homes = (await reports()).map(({ metadata }) => metadata.namespace);
  const shares = namespaces.map((name) => homes.filter((home) => home === name).length);
  t.equal(Math.max(...shares), MAX_REPORTS / 5, 'a namespace has a fifth of them at most');
  t.ok((await replicas[0].plain('/metrics')).text.match(/^deadband_findings_total/gm).length <= 4, 'and few series');
}
