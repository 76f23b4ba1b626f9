// The GitHub action, with its step run as a runner does, and the guide's workflow that uses it.
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { parse } from 'yaml';
import { linesOf } from '../support/audit.js';
import { fileWith, inRepo } from '../support/deadband.js';
import { nullPatches, server } from '../support/logged-suite.js';
import { run, scratch } from '../support/processes.js';

const action = parse(readFileSync(inRepo('action.yml'), 'utf8'));

/** Runs the last step. The one before it only builds this folder. */
function runAction(inputs) {
  const valueOf = (name) => (name === 'action_path' ? inRepo('') : (inputs[name] ?? action.inputs[name].default));
  const expand = (text) => text.replace(/\$\{\{ \w+\.([\w-]+) \}\}/g, (_, name) => valueOf(name));
  const step = action.runs.steps.at(-1);
  const env = {
    ...Object.fromEntries(Object.entries(step.env).map(([name, value]) => [name, expand(value)])),
    PATH: `${dirname(process.execPath)}:${process.env.PATH}`,
    GITHUB_ACTIONS: 'true',
    TEST_ASSET_KUBE_APISERVER: server,
    EVENTS: fileWith(linesOf(nullPatches(3))),
  };
  const script = fileWith(expand(step.run), 'step.sh');
  return run('bash', ['--noprofile', '--norc', '-eo', 'pipefail', script], {
    cwd: expand(step['working-directory']),
    env,
  });
}

t.test('it fails on a finding, and takes a folder, a script and flags', async (t) => {
  const folder = scratch();
  writeFileSync(join(folder, 'admin'), '');
  const inputs = { 'working-directory': folder, run: 'test -e admin\n"$TEST_ASSET_KUBE_APISERVER"' };
  t.match(await runAction({ ...inputs, flags: '--ignore-writer a?min\n--junit loops.xml' }), {
    code: 1,
    stdout: /a\?min matched no user[^]*^::error title=deadband/m,
  });
  t.match(readFileSync(join(folder, 'loops.xml'), 'utf8'), 'failures="1"');
});

t.test("the guide's workflow gives only inputs that it has", async (t) => {
  const [, text] = /^```yaml\n(name: loops[^]*?)^```/m.exec(readFileSync(inRepo('docs/operator-authors.md'), 'utf8'));
  const given = parse(text).jobs.check.steps.at(-1).with;
  t.hasProps(action.inputs, Object.keys(given));
});
