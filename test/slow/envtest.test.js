// `check --envtest` around real API servers. What needs no real one is in test/cli/envtest.test.js.
import { chmodSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { PASSWORD } from '../cases/envtest-suites.js';
import { deadband, fileWith, inRepo } from '../support/deadband.js';
import { scratch } from '../support/processes.js';
import { kubernetesTool, required } from '../support/tools.js';

const assets = dirname(await required(t, () => kubernetesTool('kube-apiserver')));

/** In `script`, `suite NAME` runs a package's tests. */
function check(args, script, env) {
  const suite = `node=$0 standIn=$1 assets=$2; suite() { "$node" "$standIn" "$@"; }; ${script}`;
  const command = ['sh', '-c', suite, process.execPath, inRepo('test/support/envtest.js'), assets];
  const unset = { KUBEBUILDER_ASSETS: undefined, TEST_ASSET_KUBE_APISERVER: undefined, GITHUB_ACTIONS: undefined };
  return deadband(['check', '--envtest', ...args, '--', ...command], { env: { ...unset, ...env } });
}

t.test('two packages side by side, and one after them', async (t) => {
  const [junit, TMPDIR] = [join(scratch(), 'loops.xml'), scratch()];
  // A Makefile sets the variable on the line that runs the tests.
  const script = 'export KUBEBUILDER_ASSETS="$assets"; suite nilMap & suite noDefaults && wait $! && suite nilMap';
  const { code, stdout, stderr } = await check(['--junit', junit], script, { GITHUB_ACTIONS: 'true', TMPDIR });
  t.same({ code, stderr }, { code: 1, stderr: '' });
  t.match(stdout, /^These fail the check/);
  t.match(stdout, 'The command started 3 API servers.');
  t.equal(stdout.match(/^\d\. /gm).length, 2, 'the bug that two packages show is listed once');
  t.match(stdout, /fields +\/spec\/nodeSelector\n +why +it is nil or empty.*\n +fix +.*\n.*no pointer to a nil map/);
  t.match(stdout, /fields +\/spec\/revisionHistoryLimit\n(.*\n)*.*imagePullPolicy\n +why +the server fills in/);

  t.match(stdout, /request +PATCH \/apis\/example.com\/\S+\n +\{"spec":\{"nodeSelector":null\}\}/);

  const report = readFileSync(junit, 'utf8');
  const titles = [
    'wasted by admin on Deployment.apps at /spec/revisionHistoryLimit, and 3 more fields',
    'wasted by admin on Widget.example.com at /spec/nodeSelector',
  ];
  const found = (text, pattern) => [...text.matchAll(pattern)].map(([, title]) => decodeURIComponent(title)).sort();
  t.same(found(report, /name="([^"]*)"><failure/g), titles, 'each is a JUnit case');
  t.same(found(stdout, /^::error title=deadband%3A ([^:,]*)::/gm), titles, 'and an annotation');
  t.notMatch(stdout + report, RegExp(`${PASSWORD}|LoopPolicy`));
  t.same(readdirSync(TMPDIR), [], 'the logs, which hold Secrets, are gone');
});

t.test("fixtures and drift tests pass, with the programs in the suite's BinaryAssetsDirectory", async (t) => {
  t.match(await check([], 'suite healthy "$assets"'), {
    code: 0,
    stdout: /^No finding fails[^]*on purpose.*\n +oscillation by admin on ConfigMap at \/metadata\/labels\/team\n/,
  });
});

t.test('a suite with its own audit policy is judged, and applies that no log can hold do not pass', async (t) => {
  const ownLog = join(scratch(), 'own.log');
  const policy = fileWith({ apiVersion: 'audit.k8s.io/v1', kind: 'Policy', rules: [{ level: 'None' }] });
  const API_SERVER_FLAGS = JSON.stringify({ 'audit-policy-file': policy, 'audit-log-path': ownLog });
  const kept = scratch();
  t.match(await check(['--keep-logs', kept], 'suite yamlApplies "$assets"', { API_SERVER_FLAGS }), {
    code: 2,
    stdout: /^The check is not complete\n +6 writes could not be seen.*YAML.*\n\nJudged [1-9][^]*own --audit flags/,
  });
  t.notOk(existsSync(ownLog), 'no Secret goes to where the suite keeps its log');
  t.match(
    await deadband(['audit', kept]),
    { code: 0, stdout: /in [1-9]\d* logged writes/ },
    'audit reads the kept log',
  );
});

t.test('a log that the API server could not write to its end does not pass', async (t) => {
  // With a limit on the size of its files, its writes fail as on a full disk.
  const limited = fileWith(`#!/bin/sh\nulimit -f 64\nexec "${assets}/kube-apiserver" "$@"\n`, 'kube-apiserver');
  chmodSync(limited, 0o700);
  // The torn line goes, so that only the server's own word is left.
  const script =
    'suite nilMap && for log in "${TEST_ASSET_KUBE_APISERVER%/*}"/servers/*/audit.log; do sed \'$d\' "$log" >"$log.whole" && mv "$log.whole" "$log"; done';
  t.match(await check([], script, { TEST_ASSET_KUBE_APISERVER: limited }), {
    code: 2,
    stdout: /^The check is not complete\n.*is not whole/,
  });
});

t.test('a suite that bypasses it is told how to mend that', async (t) => {
  t.match(await check([], 'TEST_ASSET_KUBE_APISERVER="$assets/kube-apiserver" suite nilMap'), {
    code: 2,
    stderr: /started no API server through TEST_ASSET_KUBE_APISERVER.*DownloadBinaryAssets.*set KUBEBUILDER_ASSETS/,
  });
});
