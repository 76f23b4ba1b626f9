// Runs the test files of the folders that `--test-arg` names, or of all but test/slow, side by side. tap's own runner
// would start each under its TypeScript and mock loaders, which take two seconds and which no test needs. It also could
// not let files share a cluster, or keep the busy ones apart.
import { readdirSync } from 'node:fs';
import { Readable } from 'node:stream';
import t from 'tap';
import { installTools } from './runner/install-tools.js';
import { jobsIn } from './runner/jobs.js';
import { runSideBySide } from './runner/schedule.js';
import { inRepo } from './support/deadband.js';
import { run, scratch } from './support/processes.js';

const ENV = {
  TAP_TIMEOUT: '900',
  // These save CPU in the programs that tests start: Node from 22 on, those written in Go, and etcd.
  NODE_COMPILE_CACHE: scratch(),
  GOGC: '200',
  ETCD_UNSAFE_NO_FSYNC: 'true',
};

function chosenFolders(names) {
  const all = readdirSync(inRepo('test'), { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => name);
  if (names.includes('all')) return all;
  return names.length > 0 ? names : all.filter((name) => name !== 'slow');
}

async function runJob({ files, kubernetesVersion = process.env.KUBERNETES_VERSION }, nice) {
  const title = files.join(', ') + (kubernetesVersion ? ` on ${kubernetesVersion}` : '');
  const node = [process.execPath, ...files.slice(0, -1).map((file) => `--import=./${file}`), files.at(-1)];
  const env = { ...ENV, KUBERNETES_VERSION: kubernetesVersion };
  const startedAt = performance.now();
  const { code, stdout, stderr } = await run('nice', ['-n', String(nice), ...node], { cwd: inRepo(''), env });
  const seconds = Math.round((performance.now() - startedAt) / 1000);
  process.stderr.write(`${stderr}${code === 0 ? 'ok  ' : 'FAIL'} ${String(seconds).padStart(4)} s  ${title}\n`);
  t.test(title, async (t) => {
    t.stdin('its tests', { tapStream: Readable.from([stdout]) });
    t.equal(code, 0, 'it exits with 0', { stderr });
  });
}

const folders = chosenFolders(process.argv.slice(2));
const jobs = jobsIn(folders);

t.setTimeout(0);
// With a plan, the run does not end in a gap between the ends of two jobs.
t.plan(jobs.length);
installTools(folders, jobs);
await runSideBySide(jobs, runJob);
