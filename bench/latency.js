import { policy } from '../test/support/deadband.js';
import { probeFor, register } from '../test/support/guarded-cluster.js';
import { configMap, containerOf, inNamespace } from '../test/support/objects.js';
import { until } from '../test/support/processes.js';
import { load, newObjects } from './load.js';
import { median, millisecondsOf, rounded } from './measure.js';
import { webDeployment } from './reviews.js';

const OBJECTS = 200;
const ROUNDS = 10;
const CREATIONS = 1000;

/** The median time of the same updates, in turn, in one namespace for each guard. `servers` are by their guards. */
export async function medianUpdateMs({ cluster, reviews }, servers) {
  const operator = cluster.as('operator');
  const sides = [];
  for (const [guard, server] of Object.entries(servers)) {
    const [namespace, objects] = [await cluster.namespace({ guard }), []];
    for (let index = 0; index < OBJECTS; index++)
      objects.push(await operator.create(inNamespace(namespace, webDeployment(`web-${index}`))));
    await load(server, newObjects(reviews.single['Deployment update']), 5000);
    sides.push({ objects, times: [] });
  }
  for (let write = 0; write < OBJECTS * ROUNDS; write++) {
    for (const { objects, times } of write % 2 ? sides : sides.toReversed()) {
      const object = objects[write % OBJECTS];
      containerOf(object).image = `registry.example.com/shop/web:1.0.${write}`;
      times.push(await millisecondsOf(async () => (objects[write % OBJECTS] = (await operator.put(object)).body)));
    }
  }
  return sides.map(({ times }) => median(times));
}

export async function writeLatency(context) {
  const { cluster, deadband, floor } = context;
  await register(cluster, floor, { name: 'floor', failurePolicy: 'Fail' });
  const [base, ours] = await medianUpdateMs(context, { floor, deadband });
  return {
    'Deployment update': {
      'floor ms': rounded(base),
      'deadband ms': rounded(ours),
      'over the floor': `${rounded(100 * (ours / base - 1), 1)}%`,
    },
  };
}

/** The same creations, in turn, in a namespace with no webhook and in one behind the chart's registration. */
export async function creationLatency({ cluster, deadband }) {
  const guarded = await cluster.guardedBy('creations', [deadband], { chart: {} });
  const [operator, results] = [cluster.as('operator'), {}];
  for (const [kind, named] of Object.entries({
    ConfigMap: (name) => configMap({ metadata: { name } }),
    Deployment: webDeployment,
  })) {
    const sides = [await cluster.namespace(), await guarded.guarded()].map((namespace) => ({ namespace, times: [] }));
    for (let write = 0; write < CREATIONS; write++) {
      for (const { namespace, times } of write % 2 ? sides : sides.toReversed())
        times.push(await millisecondsOf(() => operator.create(inNamespace(namespace, named(`new-${write}`)))));
    }
    const [base, ours] = sides.map(({ times }) => median(times));
    results[`${kind} creation`] = {
      'no webhook ms': rounded(base),
      'deadband ms': rounded(ours),
      'added ms': rounded(ours - base),
    };
  }
  return results;
}

/** From the API server's answer to a policy's write, until a write meets that policy. */
export async function policyLatency({ cluster }) {
  const namespace = await cluster.guarded();
  const warns = await probeFor(cluster, namespace);
  const times = [];
  for (let turn = 0; turn < 20; turn++) {
    await cluster.admin.apply(policy({ redundant: { action: turn % 2 ? 'Drop' : 'Allow' } }, namespace));
    times.push(await millisecondsOf(() => until('the policy', () => warns(turn % 2 ? /dropped/ : /^$/))));
  }
  return {
    'a policy takes effect': { 'median ms': Math.round(median(times)), 'slowest ms': Math.round(Math.max(...times)) },
  };
}
