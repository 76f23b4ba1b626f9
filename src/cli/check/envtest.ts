// `check --envtest`: each API server that the command starts keeps an audit log, and the logs are judged afterwards.
import { createReadStream } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PolicySet } from '../../policy/policy-set.js';
import { mergedSurveys, type SurveyResult } from '../../report/survey/survey.js';
import { counted } from '../../report/text.js';
import { AuditLog } from '../../sources/audit/log.js';
import { surveyOfLog } from '../audit-survey.js';
import { UsageError } from '../exit.js';
import { readPolicies } from '../files/policies.js';
import { bundledCatalog } from '../files/schemas.js';
import { installWrapper, serversIn, type Server } from './api-server-wrapper.js';
import { runCommand } from './command.js';
import { IgnoredWriters, REPORT_ONLY, SuiteReviewer } from './reviewer.js';
import { cutShort, type CheckFlags, type Run } from './run.js';

const BYPASSED =
  'the command started no API server through TEST_ASSET_KUBE_APISERVER. envtest does not read that variable if the ' +
  'suite sets DownloadBinaryAssets, UseExistingCluster or a path in ControlPlane.APIServer. Take that setting out, and ' +
  'set KUBEBUILDER_ASSETS to the output of `setup-envtest use -p path`. If the command sets TEST_ASSET_KUBE_APISERVER ' +
  'itself, set it for deadband instead';

function doubtAbout(servers: readonly Server[], writes: number): string | undefined {
  const broken = servers.find(({ problem }) => problem);
  if (broken) return `the API server of ${broken.startedIn} has no log: ${broken.problem}`;
  if (servers.length === 0) return BYPASSED;
  return writes === 0 ? 'the command made no write to its API servers' : undefined;
}

export async function runUnderEnvtest(
  command: readonly string[],
  flags: CheckFlags,
  interrupted: AbortSignal,
): Promise<Run> {
  if (command.length === 0) throw new UsageError('--envtest needs a command, as in: check --envtest -- make test');
  const policies = new PolicySet([REPORT_ONLY, ...(await readPolicies(flags.policy))]);
  const ignored = new IgnoredWriters(flags.ignoreWriter);
  const folder = await mkdtemp(join(tmpdir(), 'deadband-'));
  try {
    const startedAt = Date.now();
    const commandFailure = await runCommand(command, flags, interrupted, await installWrapper(folder));
    const [servers, results] = [await serversIn(folder), [] as SurveyResult[]];
    for (const server of servers.filter(({ problem }) => !problem)) {
      const log = new AuditLog({});
      await log.read(createReadStream(server.log), server.startedIn);
      if (log.writes === 0) continue;
      results.push((await surveyOfLog(log, new SuiteReviewer(bundledCatalog([]), policies, ignored), flags)).result);
    }
    const result = mergedSurveys(results, startedAt, Date.now());
    const notes = [`The command started ${counted(servers.length, 'API server')}.`, ...result.notes];
    const report = {
      ...result,
      counting: 'logged write' as const,
      notes: [...notes, ...ignored.notesOn(result.writes)],
    };
    const isExplained = commandFailure !== undefined && !servers.some(({ problem }) => problem);
    const doubt = cutShort(interrupted) ?? (isExplained ? undefined : doubtAbout(servers, result.writes));
    return { report, commandFailure: interrupted.aborted ? undefined : commandFailure, doubt };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
