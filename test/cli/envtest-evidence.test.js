// `check --envtest` passes only on evidence that is whole, and leaves no log behind.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { urlOf } from '../support/api-client.js';
import { linesOf } from '../support/audit.js';
import { deadband, fileWith } from '../support/deadband.js';
import { byAdmin, check, created, nullPatches, startCheck, times, version } from '../support/logged-suite.js';
import { configMap } from '../support/objects.js';
import { scratch, untilStarted } from '../support/processes.js';

t.jobs = 2;

const HEALTHY = nullPatches(1);
const START = '"$TEST_ASSET_KUBE_APISERVER"';

t.test('a torn log does not pass, and writes no baseline', async (t) => {
  const text = linesOf(nullPatches(2));
  const junit = join(scratch(), 'loops.xml');
  const baseline = fileWith('');
  t.match(await check(text.slice(0, -50), ['--junit', junit, '--baseline', baseline, '--update-baseline']), {
    code: 2,
    stdout: /^The check is not complete\n.*not whole. Is TMPDIR full\?(?![^]*No (finding|loop))/,
  });
  t.notMatch(readFileSync(junit, 'utf8'), 'no wasted loop');
  t.equal(readFileSync(baseline, 'utf8'), '');
  t.match(await check(text.slice(0, -50) + linesOf(HEALTHY)), { code: 2 }, 'nor if the disk has room again later');
});

t.test('applies whose end is not logged are noted, and do not pass if they could hide a loop', async (t) => {
  const object = version(configMap, 'c', 1);
  const begun = { stage: 'RequestReceived', requestURI: `${urlOf(object)}?fieldManager=operator` };
  const applies = (count) => [created(object, 0), ...times(count, (turn) => byAdmin(object, turn + 1, begun))];
  t.match(await check(applies(2)), { code: 0, stdout: '2 writes could not be seen' });
  t.match(await check(applies(5)), { code: 2, stderr: '5 writes could not be seen' });
});

t.test("a result from Go's cache does not pass", async (t) => {
  const script = `${START}; printf 'ok  \\texample.com/shop/controllers\\t(cached)\\n' >/dev/stdout`;
  t.match(await check(HEALTHY, [], { script }), { code: 2, stderr: /did not run example.com\/shop\/controllers/ });
});

t.test("the user's GODEBUG is kept", async (t) => {
  const { stdout } = await check(HEALTHY, [], { script: `${START}; echo "$GODEBUG"`, GODEBUG: 'http2client=0' });
  t.match(stdout, /^http2client=0,deadbandrun=/);
});

t.test('TMPDIR may be a relative path', async (t) => {
  const run = startCheck(HEALTHY, [], { script: `cd / && ${START}`, TMPDIR: '.' }, { cwd: scratch() });
  t.match(await run.done, { code: 0 });
});

t.test("the suite's audit flags give way, and its others stay", async (t) => {
  const real = fileWith('#!/bin/sh\necho "$@"\n', 'kube-apiserver');
  const script = `chmod +x ${real}; ${START} --a=1 --audit-policy-file own.yaml --b 2 --audit-webhook-config-file=own`;
  const { stdout } = await check([], [], { script, TEST_ASSET_KUBE_APISERVER: real });
  t.match(stdout, /^--a=1 --b 2 --audit-policy-file=\S+policy.json --audit-log-path=\S+ --audit-log-maxsize=\d+\n/);
});

t.test('another harness, or Windows, is named as the cause', async (t) => {
  t.match(await check([], [], { script: 'true' }), {
    code: 2,
    stdout: /^The check is not complete\n.*Only Go's envtest/,
  });
  const onWindows = `--import=data:text/javascript,Object.defineProperty(process,'platform',{value:'win32'})`;
  t.match(await check([], [], { NODE_OPTIONS: onWindows }), { code: 2, stderr: 'does not work on Windows' });
});

t.test('--keep-logs keeps each log, for its owner alone', async (t) => {
  const folder = join(scratch(), 'new', 'logs');
  await check(HEALTHY, ['--keep-logs', folder], { script: `${START}; ${START}` });
  const modes = readdirSync(folder).map((name) => statSync(join(folder, name)).mode & 0o777);
  t.same(modes, [0o600, 0o600]);
  t.match(await check(HEALTHY, ['--keep-logs', fileWith('')]), {
    code: 2,
    stdout: /^$/,
    stderr: 'cannot keep the logs',
  });
  t.match(await deadband(['check', '--keep-logs', folder]), { code: 2, stderr: 'needs --envtest' });
});

async function running(script, variables, options) {
  const run = startCheck(HEALTHY, [], { script: `${START}; ${script}`, ...variables }, options);
  await untilStarted('the suite to run', run, () => run.stdout.includes('running'));
  return run;
}

t.test("the next run removes a killed run's logs, and leaves a live one's alone", async (t) => {
  const TMPDIR = scratch();
  const untilOrphaned = 'while echo running; do sleep 0.1; done';
  const [killed, live] = await Promise.all(times(2, () => running(untilOrphaned, { TMPDIR })));
  await killed.stop('SIGKILL');
  t.equal(readdirSync(TMPDIR).length, 2);
  t.match(await check(HEALTHY, [], { TMPDIR }), { code: 0, stderr: 'which a killed run left' });
  t.match(readdirSync(TMPDIR), { length: 1, 0: `-${live.pid}-` });
  await live.stop();
  t.same(readdirSync(TMPDIR), []);
});

t.test('a signal to the whole process group reaches the command once, and it may clean up', async (t) => {
  const suite = fileWith(
    `let signals = 0;
    process.on('SIGINT', () => setTimeout(() => (console.log('cleaned up after', signals), process.exit()), 500, signals++));
    setInterval(() => {}, 1000);
    console.log('running');`,
    'suite.js',
  );
  const run = await running(`exec "${process.execPath}" ${suite}`, {}, { detached: true });
  process.kill(-run.pid, 'SIGINT');
  t.match(await run.done, { code: 2, stdout: 'cleaned up after 1\n', stderr: 'cut short by SIGINT' });
});

t.test('a second signal kills a command that does not stop', async (t) => {
  const run = await running(`trap '' TERM; echo running; sleep 600`);
  run.signal('SIGTERM');
  await untilStarted('it to wait for the command', run, () => run.stderr.includes('Another signal kills it'));
  t.match(await run.stop(), { code: 2, stderr: 'cut short by SIGTERM' });
});

t.test('a signal ends the judging, and the logs go', async (t) => {
  const TMPDIR = scratch();
  const kept = scratch();
  const run = startCheck(nullPatches(20_000, 0.1), ['--keep-logs', kept], { TMPDIR });
  await untilStarted('the suite to end', run, () => run.stderr.includes('Kept 1 audit log'));
  t.match(await run.stop(), { code: 2, stdout: /^$/, stderr: 'cut short by SIGTERM' });
  t.same(readdirSync(TMPDIR), []);
});
