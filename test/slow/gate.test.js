import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { label, repeat, RESENDS, suiteOn } from '../cases/suites.js';
import { checking, watching } from '../support/commands.js';
import { deadband, fileWith, policy } from '../support/deadband.js';
import { configMap, inNamespace, pod, widget } from '../support/objects.js';
import { scratch } from '../support/processes.js';
import { sharedOpenCluster } from '../support/shared.js';

const cluster = await sharedOpenCluster(t);
const { suite, operator, gate, resending, drifting } = suiteOn(cluster);

const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => [{ apiVersion, kind, name, uid }];

t.test('a short suite fails as a long one does, and --fail-on applies', async (t) => {
  t.match(await gate([], resending(3, 8)), {
    code: 1,
    stdout: /^These fail the check\n\n1. wasted by .*operator on Widget/,
  });
  t.match(await gate(['--fail-on', 'churn'], resending(3, 8)), {
    code: 0,
    stdout: /Left out by --fail-on\n +wasted by .*operator/,
  });
  t.equal((await gate([], resending(1, 70))).code, 1, 'so does one spec that ends before its loop is hot');
  t.equal((await gate([], resending(40, 3))).code, 0, 'three idle writes to each object pass, however many objects');
});

t.test("answers reach an object's owner and what that owns", async (t) => {
  const family = async (create) => {
    const parent = await create(widget);
    const child = await create(configMap, { name: 'child', ownerReferences: ownedBy(parent) }, operator);
    const grandchild = await create(configMap, { name: 'grandchild', ownerReferences: ownedBy(child) }, operator);
    await repeat(40, async (turn) => {
      await label(suite, parent, `team-${turn % 2}`);
      await label(operator, child, `team-${turn % 2}`);
      await label(cluster.as('other'), grandchild, `team-${turn % 2}`);
    });
    await repeat(40, async () => {
      await label(suite, child, 'drifted');
      for (const phase of ['Repairing', 'Ready']) await operator.merge(parent, { spec: { colour: phase } });
    });
  };
  t.match(await gate(['--ignore-writer', 'e2e-suite'], family), {
    code: 0,
    stdout: /^No finding fails[^]*That is nearly all/,
  });
});

t.test('a loop that an ignored write sets off still fails', async (t) => {
  const setOff = async (create) => {
    const object = await create(widget);
    await label(suite, object, 'shop');
    await repeat(80, (turn) => operator.merge(object, { spec: { colour: turn % 2 ? 'red' : 'blue' } }));
  };
  const { code, result } = await gate(['-o', 'json', '--ignore-writer', 'e2e-suite'], setOff);
  t.same([code, result.failing], [1, [{ ...RESENDS, rule: 'oscillation', path: '/spec/colour' }]]);
});

t.test('a baseline accepts what was there, and nothing new', async (t) => {
  const [file, junit] = ['baseline.json', 'loops.xml'].map((name) => join(scratch(), name));
  const saved = () => JSON.parse(readFileSync(file, 'utf8')).accepted;
  const updating = ['--baseline', file, '--update-baseline'];
  t.equal((await gate(updating, resending(3, 8))).code, 0);
  t.same(saved(), [RESENDS]);

  // This time it is on one object, and not on several.
  t.match(await gate(['--baseline', file, '--junit', junit], resending(1, 70)), {
    code: 0,
    stdout: /Accepted by the baseline\n +wasted by/,
  });
  t.match(readFileSync(junit, 'utf8'), /failures="0" skipped="1"/);

  const { code, result } = await gate(['--baseline', file, '-o', 'json'], drifting(3, 8));
  t.match({ code, ...result }, { code: 1, failing: [{ path: '/metadata/labels/team' }], gone: [RESENDS] });

  t.match(await gate(updating, () => {}, 7), { code: 3, stderr: 'as it was' });
  t.same(saved(), [RESENDS], 'a run that fails leaves it alone');

  const widened = { ...RESENDS, writer: 'system:serviceaccount:*:operator' };
  writeFileSync(file, JSON.stringify({ accepted: [widened, { ...RESENDS, kind: 'Service' }] }));
  await gate(updating, resending(3, 8));
  t.same(saved(), [widened], 'an update keeps a pattern, and drops what is gone');
});

t.test('a bad baseline or selector stops it before the command', async (t) => {
  const ran = join(scratch(), 'ran');
  const mistakes = [
    [['--update-baseline'], 'needs --baseline'],
    [['--baseline', 'absent.json'], 'cannot read absent.json'],
    [
      ['--baseline', fileWith('{"name": "app"}', 'package.json'), '--update-baseline'],
      'package.json:1: this is no baseline',
    ],
    [['--baseline', fileWith('accepted:\n- {writer: a, kind: B, rule: wastd}')], ':2: rule must be one of'],
    [['-l', 'app==a=b'], 'is no label selector'],
  ];
  for (const [args, stderr] of mistakes) {
    const env = { KUBECONFIG: cluster.kubeconfig };
    t.match(await deadband(['check', ...args, '--', 'touch', ran], { env }), { code: 2, stderr });
  }
  t.notOk(existsSync(ran));
});

t.test(
  "an operator's deletions fail it, but not those of the control plane's Pods or of each spec's fixtures",
  async (t) => {
    const lives = async (create) => {
      const parent = await create(widget);
      await repeat(5, async () => {
        await operator.remove(await create(configMap, { name: 'remade', ownerReferences: ownedBy(parent) }, operator));
        await suite.remove(await create(pod, { name: 'web-0' }, cluster.as('statefulsets', 'kube-controller-manager')));
        const fixture = await create(widget, { name: 'fixture' });
        await suite.remove(await create(configMap, { name: 'child', ownerReferences: ownedBy(fixture) }, operator));
        await suite.remove(fixture);
      });
    };
    // Without a threshold, this would take a minute.
    const soon = fileWith(policy({ recreate: { after: 3 } }));
    const { code, result } = await gate(['-o', 'json', '--policy', soon], lives);
    t.same(
      result.looping.map(({ object }) => object.name),
      ['remade'],
    );
    t.same([code, result.failing], [1, [{ ...RESENDS, kind: 'ConfigMap', rule: 'recreate' }]]);
  },
);

t.test("a fight over a Node's label fails it, and the Node's status is not sent", async (t) => {
  const node = await cluster.admin.create({
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name: 'gated', labels: { gated: '' } },
  });
  t.teardown(() => cluster.admin.remove(node));
  const fight = () =>
    repeat(14, async (turn) => {
      await label(cluster.as(`side-${turn % 2}`), node, `team-${turn % 2}`);
      await operator.merge(node, { status: { nodeInfo: { bootID: String(turn) } } }, '/status');
    });
  const { code, result } = await checking(cluster, ['-o', 'json', '-l', 'gated'], fight);
  t.match({ code, ...result }, { code: 1, statusOnly: { length: 0 }, looping: [{ object: { kind: 'Node' } }] });
});

t.test('-l narrows check and watch', async (t) => {
  const namespace = await cluster.namespace();
  const objects = await Promise.all(
    Object.entries({ web: { app: 'web' }, db: { app: 'web', tier: 'db' }, other: { app: 'other' } }).map(
      ([name, labels]) => suite.create(inNamespace(namespace, widget({ metadata: { name, labels } }))),
    ),
  );
  const fights = async () => {
    await repeat(12, (turn) =>
      Promise.all(objects.map((object) => label(cluster.as(`side-${turn % 2}`), object, `t${turn % 2}`))),
    );
    return objects.slice(0, 1);
  };
  const args = ['-n', namespace, '-o', 'json', '-l', 'app in (web, api),tier!=db,!canary'];
  for (const around of [checking, watching]) {
    const { result } = await around(cluster, args, fights);
    t.same(
      result.looping.map(({ object }) => object.name),
      ['web'],
      around.name,
    );
  }
  const env = { KUBECONFIG: cluster.kubeconfig };
  t.match(await deadband(['watch', 'widgets', '-l', 'a/b/c=d'], { env }), { code: 2, stderr: 'a/b/c' });
});
