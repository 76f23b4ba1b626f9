// What `npm test` runs: every test file outside test/slow. tap's own runner would start each under its TypeScript and
// mock loaders, which take two seconds and which no test needs, and could not let files share a cluster.
import { readdirSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { Readable } from 'node:stream';
import t from 'tap';
import { inRepo } from './support/deadband.js';
import { run } from './support/processes.js';

const FILE_TIMEOUT_SECONDS = 600;
const CORES_FOR_A_CLUSTER = 2;

const files = readdirSync(inRepo('test'), { recursive: true })
  .filter((name) => name.endsWith('.test.js') && !name.startsWith('slow/'))
  .map((name) => `test/${name}`)
  .sort();

/** The files that ask test/support/shared.js for the same cluster run in one process. Each other file has its own. */
const processes = new Map();
for (const file of files) {
  const key = readFileSync(inRepo(file), 'utf8').match(/await shared\w+Cluster\(/)?.[0] ?? file;
  processes.set(key, [...(processes.get(key) ?? []), file]);
}

function runAll(title, groups, jobs) {
  t.test(title, async (t) => {
    t.jobs = jobs;
    t.setTimeout(0);
    for (const group of groups) {
      t.test(group.join(', '), async (t) => {
        const args = [...group.slice(0, -1).map((file) => `--import=./${file}`), group.at(-1)];
        const env = { TAP_TIMEOUT: String(FILE_TIMEOUT_SECONDS) };
        const { code, stdout, stderr } = await run(process.execPath, args, { cwd: inRepo(''), env });
        process.stderr.write(stderr);
        t.stdin('its tests', { tapStream: Readable.from([stdout]) });
        t.equal(code, 0, 'it exits with 0', { stderr });
      });
    }
  });
}

const groups = [...processes.values()];
const needsCluster = (group) => group[0].includes('cluster');
const cores = availableParallelism();

t.setTimeout(0);
runAll(
  'without a cluster',
  groups.filter((group) => !needsCluster(group)),
  cores,
);
// The rules go by the clock. On a starved machine a burst of 3 s lasts long enough to be a loop, and a loop pauses.
runAll('on a real API server', groups.filter(needsCluster), Math.ceil(cores / CORES_FOR_A_CLUSTER));
