import t from 'tap';
import { deadband, fileWith, inRepo } from '../support/deadband.js';
import { WIDGET_CRD } from '../support/objects.js';
import { lost, lostKeys, RELEASES, respelling } from './subjects.js';

const SERVE_DEFAULTS = {
  host: '127.0.0.1',
  port: '8443',
  'metrics-port': '8080',
  'cert-lifetime': '8760h',
  'history-mib': '16',
  'max-reports': '500',
  'shutdown-delay': '0s',
  'log-level': '"info"',
};

const releasedFlags = (command) => RELEASES.flatMap(({ fixture }) => fixture('added-flags.yaml')[command] ?? []);

/** What the help says of each flag. A flag's value is written `<>`. */
async function flagsOf(command) {
  const { stdout } = await deadband([command, '--help']);
  const entries = stdout.matchAll(/^ {2}(-.*?) {2,}(.*(?:\n {3,}.*)*)/gm);
  return new Map([...entries].map(([, flag, text]) => [flag.replace(/<.*>/, '<>'), text.replace(/\s+/g, ' ')]));
}

for (const command of ['watch', 'check', 'audit', 'explain', 'serve']) {
  t.test(`the flags of ${command}`, async (t) =>
    t.same(lost(releasedFlags(command), [...(await flagsOf(command)).keys()]), []),
  );
}

t.test('the variables and defaults of serve', async (t) => {
  const help = await flagsOf('serve');
  for (const flag of releasedFlags('serve')) {
    const [name] = flag.slice(2).split(' ');
    t.match(help.get(flag), `env: DEADBAND_${name.toUpperCase().replaceAll('-', '_')})`, name);
  }
  for (const [name, value] of Object.entries(SERVE_DEFAULTS)) t.match(help.get(`--${name} <>`), `default: ${value},`);
});

t.test('exit codes that need no cluster', async (t) => {
  t.match(await deadband(['--version']), { code: 0, stdout: /^\d+\.\d+\.\d+/ });
  t.match(await deadband(['-h']), { code: 0 });
  t.match(await deadband(['watch', '--no-such-flag']), { code: 2 });
  t.match(await deadband(['explain', 'missing.yaml']), { code: 2 });
  t.match(await deadband(['audit', 'missing.log']), { code: 2 });
});

t.test('explain -o json', async (t) => {
  const dropping = ['--policy', inRepo('examples/policies/drop-redundant.yaml')];
  const { code, stdout } = await deadband(['explain', inRepo('examples/review.json'), ...dropping, '-o', 'json']);
  t.equal(code, 0);
  t.match(JSON.parse(stdout), { writes: [{ verdict: 'Drop', changes: [{ meaning: 'redundant' }] }] });
  const explainRespelling = (flags) =>
    deadband(['explain', '-', '--crd', fileWith(WIDGET_CRD), ...flags, '--output=json'], {
      input: JSON.stringify(respelling()),
    });
  const respelled = await Promise.all([dropping, []].map(explainRespelling));
  const results = [stdout, ...respelled.map((run) => run.stdout)].map((text) => JSON.parse(text));
  t.same(lostKeys('explain', ...results), []);
});
