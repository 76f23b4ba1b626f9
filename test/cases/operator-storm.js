// One operator that loops over many objects at its client's rate limit.
import { setTimeout as sleep } from 'node:timers/promises';
import { inNamespace, widget } from '../support/objects.js';

export const CULPRITS = '/apis/deadband.dev/v1alpha1/culpritreports';

/** A policy as the README shows it, with only the first of its objects. */
export const abridged = (policy) =>
  policy.replace(/(?<=objects:\n.*\n)(?: {6}- .*\n)+/, (rest) => `      # and ${rest.split('\n').length - 1} more\n`);

export const stamp = (client, object) =>
  client.merge(object, { status: { refreshTime: new Date().toISOString() } }, '/status');

export async function createWidgets(client, namespaces, count) {
  const objects = [];
  while (objects.length < count) {
    const batch = namespaces.map(async (namespace, index) => {
      const object = await client.create(
        inNamespace(namespace, widget({ metadata: { name: `item-${objects.length + index}` } })),
      );
      return (await stamp(client, object)).body;
    });
    objects.push(...(await Promise.all(batch)));
  }
  return objects;
}

/** Each stored write queues its object again. `queue` is empty once the loop has ended on all of them. */
export function startStorm(client, objects, { perSecond, workers = 4 }) {
  const storm = { queue: [...objects], busy: 0, stored: 0, running: true };
  async function work() {
    while (storm.running) {
      const object = storm.queue.shift();
      const turn = sleep((1000 * workers) / perSecond);
      if (object) {
        storm.busy++;
        const { body } = await stamp(client, object);
        const isStored = body.metadata.resourceVersion !== object.metadata.resourceVersion;
        if (isStored) storm.queue.push(body);
        storm.stored += Number(isStored);
        storm.busy--;
      }
      await turn;
    }
  }
  const done = Promise.all(Array.from({ length: workers }, work));
  return Object.assign(storm, {
    isQuiet: () => storm.queue.length + storm.busy === 0,
    stop: () => Object.assign(storm, { running: false }) && done,
  });
}

/** `lost` counts the beats that were answered and not stored. */
export function startHeartbeat(client, object, everyMs) {
  const heartbeat = { beats: 0, lost: 0, running: true };
  const done = (async () => {
    for (let last; heartbeat.running; await sleep(everyMs)) {
      const { refreshTime } = (await stamp(client, object)).body.status;
      heartbeat.beats++;
      heartbeat.lost += Number(refreshTime === last);
      last = refreshTime;
    }
  })();
  return Object.assign(heartbeat, { stop: () => Object.assign(heartbeat, { running: false }) && done });
}
