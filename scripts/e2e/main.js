// `npm run e2e`: tests the chart and an image in real pods, on the cluster of the current kubeconfig.
import { randomBytes } from 'node:crypto';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { Command, InvalidArgumentError } from 'commander';
import { assertNoDeadband, removeAll } from './footprint.js';
import { Release } from './release.js';
import { runSteps } from './steps.js';
import { Target } from './target.js';

const EXIT = { passed: 0, failed: 1, notRun: 2, interrupted: 130 };

const IMAGE = /^(?<repository>[^\s@]+?)(?::(?<tag>\w[\w.-]*))?(?:@(?<digest>sha256:[\da-f]{64}))?$/;

function parseImage(name) {
  const { repository, tag = '', digest = '' } = IMAGE.exec(name)?.groups ?? {};
  if (!tag && !digest) throw new InvalidArgumentError('Give it as REPOSITORY:TAG or REPOSITORY@DIGEST.');
  return { repository, tag, digest };
}

/** npm runs a script in the package's folder, and keeps the user's own in INIT_CWD. */
const addFile = (file, files = []) => [...files, resolve(process.env.INIT_CWD ?? '', file)];

const options = new Command('npm run e2e --')
  .description('Installs the chart on a cluster, tests it with real loops, and removes it.')
  .requiredOption('--image <name>', 'an image that the nodes have or can pull, with its tag or digest', parseImage)
  .option('--context <name>', "the kubeconfig's context (default: the current one)")
  .option('--values <file>', 'more values for the chart; can be repeated', addFile)
  .option('--yes', 'do not ask before using the cluster')
  .exitOverride(({ exitCode }) => process.exit(exitCode && EXIT.notRun))
  .parse()
  .opts();

function describe(target) {
  console.log(`Context: ${target.context}
Server:  ${target.admin.server}

This test makes the namespaces ${target.name} and ${target.workNamespace}. It installs the chart in the
first, with its cluster roles, its CRDs if they are missing, and a webhook that reviews only the second.
It sends about 20 writes a second for a few minutes, and then removes all that it made.
`);
}

async function confirm() {
  if (!process.stdin.isTTY) throw new Error('there is no terminal to ask on. Pass --yes to use this cluster.');
  const terminal = createInterface({ input: process.stdin, output: process.stdout, prompt: 'Type yes to go on: ' });
  terminal.prompt();
  const { value: answer } = await terminal[Symbol.asyncIterator]().next();
  terminal.close();
  if (answer?.trim().toLowerCase() !== 'yes') throw new Error('the answer was not yes.');
}

/** Changes nothing, and sends no request before the user has agreed. */
async function prepare(signal) {
  const target = await Target.of(options.context, `deadband-e2e-${randomBytes(4).toString('hex')}`, signal);
  describe(target);
  if (!options.yes) await confirm();
  const release = new Release(target, options.image, options.values);
  await release.render();
  await assertNoDeadband(target);
  return { target, release };
}

async function test(target, release) {
  try {
    await runSteps(target, release);
    return EXIT.passed;
  } catch (error) {
    if (target.signal.aborted) return EXIT.interrupted;
    console.error(`\nFAILED: ${error.message}\n\n${await release.diagnostics()}`);
    return EXIT.failed;
  }
}

const interruption = new AbortController();
const { target, release } = await prepare(interruption.signal).catch((error) => {
  console.error(`Not run: ${error.message}`);
  process.exit(EXIT.notRun);
});

// One Ctrl-C arrives twice, from the terminal and from npm. So a repeat must not end the removal.
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => interruption.abort());

const outcome = await test(target, release);
console.log('\nRemoving all that the test made.');
const problems = await removeAll(target, release);
for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? EXIT.failed : outcome;
console.log(
  { [EXIT.passed]: 'Passed.', [EXIT.failed]: 'Failed.', [EXIT.interrupted]: 'Interrupted.' }[process.exitCode],
);
