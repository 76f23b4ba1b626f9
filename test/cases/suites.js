// An operator's test suite, under `check`: many short-lived objects, and a suite that writes too.
import { accountOf } from '../support/api-client.js';
import { checking } from '../support/commands.js';
import { inNamespace, widget } from '../support/objects.js';

export const RESENDS = { writer: accountOf('operator'), kind: 'Widget.example.com', rule: 'wasted', path: '' };

export async function repeat(times, step) {
  for (let turn = 0; turn < times; turn++) await step(turn);
}

export const label = (client, object, team) => client.merge(object, { metadata: { labels: { team } } });

export function suiteOn(cluster) {
  const [suite, operator] = [cluster.person('e2e-suite'), cluster.as('operator', 'manager')];

  /** Runs `story(create)` in a namespace of its own, under `check`. Objects get random names unless they have their own. */
  async function gate(args, story, exitCode) {
    const namespace = await cluster.namespace();
    const create = (make, metadata = { name: undefined, generateName: 'spec-' }, client = suite) =>
      client.create(inNamespace(namespace, make({ metadata })));
    return checking(cluster, ['-n', namespace, ...args], () => story(create), exitCode);
  }

  const resending = (specs, times) => (create) =>
    repeat(specs, async () => {
      const object = await create(widget);
      await repeat(times, () => operator.put(object));
      await suite.remove(object);
    });

  const drifting = (specs, times) => (create) =>
    repeat(specs, async () => {
      const object = await create(widget);
      await label(operator, object, 'shop');
      await repeat(times, async () => {
        await label(suite, object, 'drifted');
        await label(operator, object, 'shop');
      });
    });

  return { suite, operator, gate, resending, drifting };
}
