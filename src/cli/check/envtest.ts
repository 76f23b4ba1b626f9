// `check --envtest`: each API server that the command starts keeps an audit log, and the logs are judged afterwards.
import { once } from 'node:events';
import { join } from 'node:path';
import { setEnvironmentData, Worker } from 'node:worker_threads';
import type { Sighting } from '../../report/suite/sightings.js';
import { mergedSurveys } from '../../report/survey/survey.js';
import { counted } from '../../report/text.js';
import { HAS_TERMINAL, interruption, note } from '../console.js';
import { UsageError } from '../exit.js';
import { readPolicies } from '../files/policies.js';
import { installWrapper, serversIn, type Server } from './api-server-wrapper.js';
import { runCommand } from './command.js';
import type { Judgement, JudgeTask } from './judge-thread.js';
import { logKeeper } from './kept-logs.js';
import { tapOutput } from './output-tap.js';
import { commandOutput, cutShort, type CheckFlags, type Run } from './run.js';
import { TestOutput } from './test-output.js';
import { clearAbandonedFolders, newWorkFolder, removeWorkFolder } from './work-folder.js';

const ON_WINDOWS =
  '--envtest does not work on Windows, because it starts the API server through a shell script. Run it under WSL';

const BYPASSED =
  "the command started no API server through TEST_ASSET_KUBE_APISERVER. Only Go's envtest, from controller-runtime, " +
  'reads that variable. With another harness, such as kind, kuttl or one for Java, Python or Rust, start the cluster ' +
  'first and leave out --envtest. envtest itself does not read it if the suite sets DownloadBinaryAssets, ' +
  'UseExistingCluster or a path in ControlPlane.APIServer. Take that setting out, and set KUBEBUILDER_ASSETS to the ' +
  'output of `setup-envtest use -p path`. If the command sets TEST_ASSET_KUBE_APISERVER itself, set it for deadband instead';

const OWN_AUDIT =
  "The suite's own --audit flags were left out, since an API server has one audit policy. So its own audit log was " +
  'not written. --keep-logs keeps the log that was.';

const fromCache = (packages: ReadonlySet<string>): string =>
  `go test did not run ${[...packages].join(', ')}, and gave the result from its cache. Add -count=1 to it`;

const noLog = ({ startedIn, problem }: Server): string[] =>
  problem === undefined ? [] : [`the API server of ${startedIn} has no log: ${problem}`];

/** Why a command that passed left no write to judge. Empty if it left some. */
function whyNoWrites(servers: readonly Server[], writes: number): string[] {
  if (servers.length === 0) return [BYPASSED];
  return writes === 0 ? ['the command made no write to its API servers'] : [];
}

/** Judges the logs in a thread. Any new signal ends that at once, even if an earlier one stopped the command. */
async function judgeInThread(task: JudgeTask): Promise<Judgement> {
  const signal = interruption();
  setEnvironmentData(HAS_TERMINAL, process.stderr.isTTY);
  const thread = new Worker(new URL('judge-thread.js', import.meta.url), { workerData: task });
  try {
    const [judgement] = (await once(thread, 'message', { signal })) as [Judgement];
    return judgement;
  } catch (error) {
    const reason = cutShort(signal);
    throw reason ? new UsageError(reason) : error;
  } finally {
    await thread.terminate();
  }
}

async function runSuite(command: readonly string[], folder: string, flags: CheckFlags, interrupted: AbortSignal) {
  const tests = new TestOutput();
  const variables = await installWrapper(folder);
  const tap = await tapOutput(join(folder, 'output'), commandOutput(flags), (line) => {
    tests.read(line);
  });
  const failure = await runCommand(command, interrupted, { stdout: tap.input, variables });
  await tap.close();
  return { failure, tests, servers: await serversIn(folder) };
}

const withTest = (sighting: Sighting, tests: TestOutput): Sighting => {
  const { example } = sighting;
  return {
    ...sighting,
    example: { ...example, test: tests.testAt(Date.parse(example.time), example.startedIn ?? '') },
  };
};

export async function runUnderEnvtest(
  command: readonly string[],
  flags: CheckFlags,
  interrupted: AbortSignal,
): Promise<Run> {
  if (process.platform === 'win32') throw new UsageError(ON_WINDOWS);
  if (command.length === 0) throw new UsageError('--envtest needs a command, as in: check --envtest -- make test');
  const policies = await readPolicies(flags.policy);
  const keepLogs = await logKeeper(flags.keepLogs);
  for (const folder of await clearAbandonedFolders()) note(`Removed ${folder}, which a killed run left.`);
  const folder = await newWorkFolder();
  try {
    const startedAt = Date.now();
    const { failure, tests, servers } = await runSuite(command, folder, flags, interrupted);
    const endedAt = Date.now();
    const logged = servers.filter(({ problem }) => problem === undefined);
    await keepLogs(logged);
    if (interrupted.aborted) note('Judging what was logged so far. Another signal ends that.');
    const { ignoreWriter, showValues } = flags;
    const judgement = await judgeInThread({ servers: logged, policies, flags: { ignoreWriter, showValues } });
    const result = mergedSurveys(judgement.results, startedAt, endedAt);
    const notes = [
      `The command started ${counted(servers.length, 'API server')}.`,
      ...(servers.some(({ hadOwnAudit }) => hadOwnAudit) ? [OWN_AUDIT] : []),
      ...result.notes,
      ...judgement.notes,
    ];
    const cached = tests.cached.size > 0 ? [fromCache(tests.cached)] : [];
    const doubts = [cutShort(interrupted) ?? [], servers.flatMap(noLog), cached, judgement.doubts].flat();
    const { sightings, habits } = judgement.observed;
    return {
      report: { ...result, counting: 'logged write', notes },
      observed: { habits, sightings: sightings.map((sighting) => withTest(sighting, tests)) },
      commandFailure: interrupted.aborted ? undefined : failure,
      doubts: doubts.length > 0 || failure ? doubts : whyNoWrites(servers, result.writes),
    };
  } finally {
    await removeWorkFolder(folder);
  }
}
