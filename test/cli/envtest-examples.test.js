// A finding of `check --envtest` shows where to look, and no credential.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { urlOf } from '../support/api-client.js';
import { fileWith } from '../support/deadband.js';
import { byAdmin, check, nullPatches, times, version } from '../support/logged-suite.js';
import { configMap, secret, widget } from '../support/objects.js';
import { scratch } from '../support/processes.js';

t.jobs = 2;

const PASSWORD = 'hunter2';

t.test('it has the verb, the field manager, one request and its time', async (t) => {
  const { causes } = await check(nullPatches(3, 1), ['-o', 'json']);
  t.match(causes[0].examples, [
    {
      time: '2026-03-01T22:00:03.000Z',
      verb: 'patch',
      fieldManager: 'suite',
      request: 'PATCH /apis/example.com/v1/namespaces/shop/widgets/subject',
      body: '{"spec":{"nodeSelector":null}}',
    },
  ]);
});

t.test('each side of a fight has its own', async (t) => {
  const fight = times(40, (turn) => {
    const object = version(configMap, 'c', turn + 1, { labels: { team: `t${turn % 2}` } });
    return byAdmin(object, turn / 2, { requestURI: `${urlOf(object)}?fieldManager=side-${turn % 2}` });
  });
  const { stdout } = await check(fight);
  t.same(stdout.match(/(?<=from +admin, with the field manager ).*/g).sort(), ['side-0', 'side-1']);
});

t.test('a credential in a request is in no output', async (t) => {
  const flips = (make, contentWith, requestOf) =>
    times(30, (turn) => {
      const content = contentWith(PASSWORD + (turn % 2));
      const object = { ...version(make, 'u', turn + 1), ...content };
      return byAdmin(object, turn, requestOf(object, content));
    });
  const inSpec = (psk) => ({ spec: { psk } });
  const logs = {
    'an update': flips(widget, inSpec, (object) => ({ verb: 'update', requestObject: object })),
    'a JSON patch': flips(widget, inSpec, ({ spec }) => ({
      requestObject: [{ op: 'replace', path: '/spec/psk', value: spec.psk }],
    })),
  };
  for (const [what, log] of Object.entries(logs)) {
    const junit = join(scratch(), 'loops.xml');
    const { stdout, stderr } = await check(log, ['--junit', junit], { GITHUB_ACTIONS: 'true' });
    t.match(stdout, /request .*\n.*psk.*\(text \d\)[^]*::error/, what);
    t.notMatch(stdout + stderr + readFileSync(junit, 'utf8'), PASSWORD);
  }
  t.match(await check(logs['an update'], ['--show-values']), { stdout: `"psk":"${PASSWORD}` });
  const inSecret = flips(
    secret,
    (key) => ({ data: { key } }),
    (_, content) => ({ requestObject: content }),
  );
  const { stdout } = await check(inSecret, ['--show-values']);
  t.match(stdout, /request .*\n +\(hidden\)/);
  t.notMatch(stdout, PASSWORD);
});

/** The suite prints `lines`, and runs in a folder called `controllers`. Its last patch is at 22:00:03 UTC. */
async function testIn(lines) {
  const script = `mkdir controllers && cd controllers && "$TEST_ASSET_KUBE_APISERVER" && cat "$OUTPUT"`;
  const variables = { script: `cd "$FOLDER"; ${script}`, FOLDER: scratch(), OUTPUT: fileWith(`${lines.join('\n')}\n`) };
  const { causes } = await check(nullPatches(3, 1), ['-o', 'json'], { ...variables, TZ: 'Asia/Tokyo' });
  return causes[0].examples[0].test;
}

t.test('go test -json names the test, unless several ran then', async (t) => {
  const ran = (Test, from, to, folder = 'controllers') =>
    Object.entries({ run: from, pass: to }).map(([Action, second]) =>
      JSON.stringify({ Time: `2026-03-01T22:00:0${second}.5Z`, Action, Package: `example.com/shop/${folder}`, Test }),
    );
  const tests = [ran('TestA', 0, 1), ran('TestB', 1, 9), ran('TestB/scales', 2, 4), ran('TestC', 0, 9, 'api')].flat();
  t.equal(await testIn(tests), 'TestB/scales');
  t.equal(await testIn([...tests, ...ran('TestD', 0, 9)]), undefined);
});

t.test('so does Ginkgo with -v', async (t) => {
  const spec = (name, second) => [
    `\x1b[38;5;243m${'-'.repeat(30)}\x1b[0m`,
    name,
    '/src/shop/controllers/widget_test.go:40',
    `  STEP: making a Widget @ 03/02/26 07:00:0${second}.12`,
    '• [2.000 seconds]',
  ];
  t.equal(
    await testIn([spec('Widget starts', 0), spec('Widget scales', 2), spec('Widget ends', 4)].flat()),
    'Widget scales',
  );
  const withoutSteps = spec('Widget scales', 2).toSpliced(3, 1);
  t.equal(await testIn([...spec('Widget starts', 0), ...withoutSteps]), 'Widget scales', 'also a spec with no step');
  const lateStep = spec('Widget starts', 2);
  const suite = spec('[BeforeSuite]', 0).with(4, '[BeforeSuite] PASSED [0.500 seconds]');
  t.equal(await testIn([...suite, ...lateStep, ...withoutSteps]), 'Widget scales', 'and one after a long BeforeEach');
});
