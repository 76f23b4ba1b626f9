// Sets the cases' controllers on a cluster.
import { startController } from '../support/controller.js';
import { inNamespace } from '../support/objects.js';
import { until } from '../support/processes.js';

/** The bound on a wait for some dozens of a loop's turns, which share the machine with the loops beside it. */
export const LOOP_MS = 40_000;

/** Quick enough to be hot, and slow enough that a dozen such loops leave a core free. */
export const HOT_PACE_MS = 150;

/** Two writers take turns at a ConfigMap or Secret. It gives the object, as an activity of `watching` does. */
export async function flip(cluster, object, turns = 10) {
  for (let turn = 0; turn < turns; turn++)
    await cluster.as(`side-${turn % 2}`).merge(object, { data: { mode: btoa(`canary-${turn % 2}`) } });
  return [object];
}

/** Runs a case only until `isEnough(run)`, since a loop that nothing stops keeps a core busy. */
export async function runLoopUntil(cluster, loop, namespace, isEnough) {
  const run = await runLoop(cluster, loop, namespace);
  await until(`enough of "${loop.title}"`, () => isEnough(run), LOOP_MS).finally(() => run.stop());
  return run;
}

/** Creates the case's object and sets its writers on it. `stored` has each stored version, and when it was seen. */
export async function runLoop(cluster, { object: template, writers, paceMs }, namespace) {
  const object = await cluster.admin.create(inNamespace(namespace, template));
  const stored = [];
  const endWatch = await cluster.admin.watch(object, (event) => stored.push({ at: Date.now(), object: event.object }));
  const controllers = await Promise.all(
    Object.entries(writers).map(([user, writer]) => startController(cluster.as(user), object, { paceMs, ...writer })),
  );
  const responses = () => controllers.flatMap((controller) => controller.responses);
  return {
    object,
    stored,
    responses,
    /** Each distinct warning and refusal that the writers got. */
    messages: () => [
      ...new Set(
        responses().flatMap(({ warnings, body }) => [...warnings, ...(body?.message?.match(/deadband: .*/) ?? [])]),
      ),
    ],
    async stop() {
      await Promise.all(controllers.map((controller) => controller.stop()));
      endWatch();
    },
  };
}
