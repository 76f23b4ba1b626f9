// The soak's writers, and what the reports must say of each.
import { createWidgets, stamp } from '../test/cases/operator-storm.js';
import { inBursts, isWithinAQuarter, startPaced } from '../test/cases/paced-writers.js';
import { accountOf } from '../test/support/api-client.js';
import { configMap, inNamespace } from '../test/support/objects.js';

/** A report has this long to say that its loop has ended. */
const ENDS_WITHIN_MS = 30_000;

/** A new replica must find a loop in one burst, and then see a whole burst and pause, to know its average rate. */
const BURSTS_TAKE_MS = 60_000;

/** Each has a namespace of its own. `isHot` if its loop is on one object, and so has a LoopReport. */
export async function startWriters(cluster, namespace, runMs) {
  async function stamper(name, objects, pace) {
    const widgets = await createWidgets(cluster.admin, [await namespace()], objects);
    const paced = startPaced((turn) => stamp(cluster.as(name), widgets[turn % objects]), pace);
    return { name, users: [name], namespace: widgets[0].metadata.namespace, isHot: objects === 1, ...paced };
  }
  async function editor(name, users, valueAt, pace) {
    const object = await cluster.admin.create(inNamespace(await namespace(), configMap()));
    const edit = (turn) => cluster.as(users[turn % users.length]).merge(object, { data: { mode: valueAt(turn) } });
    return { name, users, namespace: object.metadata.namespace, isHot: true, ...startPaced(edit, pace) };
  }
  const healthy = async (writer) => ({ ...(await writer), isHealthy: true });
  return Promise.all([
    stamper('steady', 1, { perMinute: 240 }),
    stamper('bursty', 1, { perMinute: 300, isOn: inBursts }),
    stamper('brief', 1, { perMinute: 240, isOn: (elapsedMs) => elapsedMs < 0.4 * runMs }),
    stamper('wide', 20, { perMinute: 300 }),
    editor('fight', ['red', 'blue'], (turn) => `side-${turn % 2}`, { perMinute: 300 }),
    healthy(stamper('heartbeat', 1, { perMinute: 6 })),
    healthy(editor('releases', ['deployer'], (turn) => `release-${turn}`, { perMinute: 12 })),
  ]);
}

/** What is wrong with the reports on one subject, of which there should be one. */
function checked(title, reports, writer, actualRate) {
  const [{ state, ratePerMinute } = {}] = reports;
  const quietMs = Date.now() - writer.sent.at(-1);
  const says = `${reports.length} report, ${state} at ${ratePerMinute} a minute, for ${actualRate}`;
  if (writer.isHealthy) return { title, says, isRight: reports.length === 0 };
  if (quietMs > ENDS_WITHIN_MS) return { title, says, isRight: state === 'Ended' && ratePerMinute === 0 };
  if (writer.name === 'brief' && quietMs > 1000) return [];
  const isRight = reports.length === 1 && state === 'Looping' && isWithinAQuarter(ratePerMinute, actualRate);
  return { title, says, isRight, error: Math.abs((ratePerMinute ?? 0) / actualRate - 1) };
}

/**
 * One result for each report that there is, or should be.
 * `calmMs` is the time since the last fault's grace period ended.
 */
export function checkReports(writers, { loops, culprits }, calmMs) {
  const isOf = (user) => (report) => report.writer.user === accountOf(user);
  const due = writers.filter(({ name }) => calmMs >= (name === 'bursty' ? BURSTS_TAKE_MS : 0));
  const results = due.flatMap((writer) => {
    const { name, users, namespace, isHot, isHealthy } = writer;
    const own = loops.filter(({ metadata }) => metadata.namespace === namespace);
    return [
      checked(`loop ${name}`, own, { ...writer, isHealthy: isHealthy ?? !isHot }, writer.rate()),
      ...users.map((user) =>
        checked(`culprit ${user}`, culprits.filter(isOf(user)), writer, Math.round(writer.rate() / users.length)),
      ),
    ].flat();
  });
  const strays = [
    ...loops.filter(({ metadata }) => !writers.some(({ namespace }) => namespace === metadata.namespace)),
    ...culprits.filter((report) => !writers.some(({ users }) => users.some((user) => isOf(user)(report)))),
  ];
  return [
    ...results,
    { title: 'no others', says: strays.map(({ metadata }) => metadata.name).join(), isRight: !strays[0] },
  ];
}
