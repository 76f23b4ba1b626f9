// Turns test files into jobs: which share a process, how much CPU each needs, and which start first.
import { readdirSync, readFileSync } from 'node:fs';
import { inRepo } from '../support/deadband.js';

/**
 * Files by their load, in the order that they start. The long ones come first, so that none is left for the end. A file
 * that is not listed is busy if it is in test/cluster or test/slow, and otherwise computing.
 */
const LOADS = {
  /** It asserts how long a loop or a burst of writes has lasted, and needs over a core. Nothing runs beside it. */
  alone: ['cluster/loops', 'cluster/look-alikes'],
  /** It goes by the clock, and uses a core or more. On two cores, only computing files run beside it. */
  heavy: ['slow/gate-basics', 'slow/failover', 'slow/holds', 'slow/storm', 'slow/field-loops', 'slow/public-loops'],
  /** It goes by the clock, and uses most of a core. */
  busy: ['slow/culprits', 'slow/upgrade', 'slow/package', 'slow/check', 'slow/chart', 'cli/limits'],
  /** It goes by the clock, and uses half of a core or less. */
  waiting: [
    'slow/image',
    'slow/faults',
    'slow/long-lived',
    'slow/creations',
    'slow/routing',
    'slow/work',
    'slow/suggestions',
    'released/cluster',
    'slow/certificates',
    'slow/incidents',
    'slow/readers',
    'slow/old-crds',
    'slow/overload',
    'slow/reports',
    'slow/kubeconfig',
    'cli/serve',
    'cluster/policies',
    'cluster/policy-limits',
    'slow/platforms',
    'slow/watch',
    'released/serve',
    'cluster/stored',
    'slow/defaults',
  ],
  /** Its result is the same however slowly it runs. */
  computing: ['slow/audit-files', 'slow/go-cache'],
};

/** CI runs these files of test/slow on the oldest Kubernetes too. */
const ALSO_ON_OLDEST_KUBERNETES = [
  'slow/control-plane',
  'slow/field-loops',
  'slow/gate-basics',
  'slow/old-crds',
  'slow/overload',
  'slow/reports',
  'slow/routing',
  'slow/watch-command',
];

const nameOf = (file) => file.replace(/^test\/|\.test\.js$/g, '');

function loadOf(file) {
  const listed = Object.keys(LOADS).find((load) => LOADS[load].includes(nameOf(file)));
  return listed ?? (/^test\/(cluster|slow)\//.test(file) ? 'busy' : 'computing');
}

function rankOf(file) {
  const listed = Object.values(LOADS).flat();
  return listed.includes(nameOf(file)) ? listed.indexOf(nameOf(file)) : listed.length;
}

const runsOnOldest = (file) => ALSO_ON_OLDEST_KUBERNETES.includes(nameOf(file));

/** `undefined` stands for the run's own version. */
function kubernetesVersionsOf(file) {
  const oldest = process.env.OLDEST_KUBERNETES_VERSION;
  return oldest && runsOnOldest(file) ? [undefined, oldest] : [undefined];
}

/** Each job is one process. Files that ask test/support/shared.js for the same cluster, on the same versions, are one job. */
export function jobsIn(folders) {
  const files = folders
    .flatMap((folder) => readdirSync(inRepo(`test/${folder}`)).map((name) => `test/${folder}/${name}`))
    .filter((file) => file.endsWith('.test.js'))
    .sort((a, b) => rankOf(a) - rankOf(b) || a.localeCompare(b));
  const jobs = new Map();
  for (const file of files) {
    const sharedCluster = /await shared\w+Cluster\(/.exec(readFileSync(inRepo(file), 'utf8'))?.[0];
    for (const kubernetesVersion of kubernetesVersionsOf(file)) {
      const key = [sharedCluster ?? file, runsOnOldest(file), kubernetesVersion].join();
      if (!jobs.has(key)) jobs.set(key, { files: [], load: loadOf(file), kubernetesVersion });
      jobs.get(key).files.push(file);
    }
  }
  return [...jobs.values()];
}
