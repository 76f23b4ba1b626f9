// The test's controllers: three with a bug, and a healthy one that checks each of its writes.
import { setTimeout as sleep } from 'node:timers/promises';

const PACE_MS = 200;
const RETRY_MS = 1000;

/** The steady writer spreads its keys over these, so that each stays small. */
const LEDGERS = Array.from({ length: 16 }, (_, index) => `ledger-${index}`);

/** Everything in the namespace that is reviewed. The Service is headless: it is here only because it has a status. */
export function workObjects({ workNamespace: namespace }) {
  const named = (apiVersion, kind, name) => ({ apiVersion, kind, metadata: { name, namespace } });
  const rbac = 'rbac.authorization.k8s.io';
  return [
    {
      ...named(`${rbac}/v1`, 'Role', 'writers'),
      rules: [{ apiGroups: [''], resources: ['configmaps', 'services', 'services/status'], verbs: ['get', 'patch'] }],
    },
    {
      ...named(`${rbac}/v1`, 'RoleBinding', 'writers'),
      roleRef: { apiGroup: rbac, kind: 'Role', name: 'writers' },
      subjects: [{ apiGroup: rbac, kind: 'Group', name: `system:serviceaccounts:${namespace}` }],
    },
    { ...named('v1', 'Service', 'stamped'), spec: { clusterIP: 'None' } },
    ...['contested', ...LEDGERS].map((name) => named('v1', 'ConfigMap', name)),
  ];
}

/** Calls `turn` again and again. The result ends that, and resolves once the last turn is over. */
function repeat(turn) {
  let running = true;
  const done = (async () => {
    while (running) await Promise.all([turn(), sleep(PACE_MS)]);
  })();
  return () => {
    running = false;
    return done;
  };
}

/** Like a real controller, it reconciles when its object has changed, and again after an error. */
class Controller {
  /** Its writes that changed the object, and those that were discarded or refused. */
  stored = 0;
  stopped = 0;
  lastStoredAt = performance.now();
  lastError;
  #reconciledVersion;

  /** `patchFor(object)` gives the merge patch that it wants to send, if any. */
  constructor(client, name, path, patchFor) {
    Object.assign(this, { client, name, path, patchFor });
    this.stop = repeat(() => this.#reconcile().catch((error) => this.#backOff(error)));
  }

  /** Makes it reconcile once more, as an informer's resync does. */
  resync() {
    this.#reconciledVersion = undefined;
  }

  async #reconcile() {
    const object = await this.client.get(this.path);
    const { resourceVersion } = object.metadata;
    if (resourceVersion === this.#reconciledVersion) return;
    this.#reconciledVersion = resourceVersion;
    const patch = this.patchFor(object);
    if (!patch) return;
    const written = await this.client.patch(`${this.path}?fieldManager=${this.name}`, 'merge', patch);
    if (written.metadata.resourceVersion === resourceVersion) {
      this.stopped++;
    } else {
      this.stored++;
      this.lastStoredAt = performance.now();
    }
  }

  async #backOff(error) {
    if (error.message.includes('deadband:')) this.stopped++;
    this.lastError = error;
    this.resync();
    await sleep(RETRY_MS);
  }
}

/** One controller puts the time in a condition's message, and each write wakes it again. */
export async function startLoop(target) {
  const name = 'stamper';
  const path = `/api/v1/namespaces/${target.workNamespace}/services/stamped/status`;
  const condition = { type: 'Checked', status: 'True', reason: 'Checked', lastTransitionTime: '2026-01-01T00:00:00Z' };
  const stamp = () => ({
    status: { conditions: [{ ...condition, message: `checked at ${new Date().toISOString()}` }] },
  });
  return [new Controller(await target.clientOf(name), name, path, stamp)];
}

/** Two controllers want different values for one label. */
export function startFight(target) {
  const path = `/api/v1/namespaces/${target.workNamespace}/configmaps/contested`;
  return Promise.all(
    ['red', 'blue'].map(async (team) => {
      const claim = ({ metadata }) => metadata.labels.team !== team && { metadata: { labels: { team } } };
      return new Controller(await target.clientOf(team), team, path, claim);
    }),
  );
}

/** Each write adds a key of its own, so the end state shows whether every one was stored. */
export class SteadyWriter {
  static NAME = 'steady';
  sent = 0;
  failures = [];
  #slowestMs = 0;

  static async start(target) {
    return new SteadyWriter(await target.clientOf(SteadyWriter.NAME), target.workNamespace);
  }

  constructor(client, namespace) {
    this.client = client;
    this.paths = LEDGERS.map((name) => `/api/v1/namespaces/${namespace}/configmaps/${name}`);
    this.stop = repeat(() => this.#write());
  }

  /** Sends `size` writes at once, but no more than one to each object. */
  async burst(size) {
    await Promise.all(LEDGERS.slice(0, size).map(() => this.#write()));
  }

  /** The longest that a write has taken since the last call. */
  takeSlowestMs() {
    const slowestMs = this.#slowestMs;
    this.#slowestMs = 0;
    return Math.round(slowestMs);
  }

  async missingKeys() {
    const ledgers = await Promise.all(this.paths.map((path) => this.client.get(path)));
    const stored = new Set(ledgers.flatMap(({ data = {} }) => Object.keys(data)));
    return Array.from({ length: this.sent }, (_, index) => `write-${index}`).filter((key) => !stored.has(key));
  }

  async #write() {
    const index = this.sent++;
    const key = `write-${index}`;
    const path = `${this.paths[index % this.paths.length]}?fieldManager=${SteadyWriter.NAME}`;
    const startedAt = performance.now();
    await this.client
      .patch(path, 'merge', { data: { [key]: 'stored' } })
      .catch((error) => this.failures.push(`${key}: ${error.message}`));
    this.#slowestMs = Math.max(this.#slowestMs, performance.now() - startedAt);
  }
}
