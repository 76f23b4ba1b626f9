// Findings into loops and culprits, with a clock that the test moves.
import t from 'tap';
import { parse } from 'yaml';
import { Room } from '../../dist/cluster/publishing/report-room.js';
import { Story } from '../support/engine.js';
import { condition, configMap, containerOf, deployment, podSpecOf, service, widget } from '../support/objects.js';
import { surveyOf } from '../support/survey.js';

const STATUS = { subResource: 'status' };
const FLUX = 'system:serviceaccount:flux-system:kustomize-controller';
const ARGO = 'system:serviceaccount:argocd:argocd-application-controller';

const specOf = ({ policy }) => parse(policy).spec;
const stamp = (object, now) => (object.status = { refreshTime: now });

t.test('a loop has no remedy where none would work, and says why', async (t) => {
  const fight = (users, options, object = configMap()) =>
    surveyOf(
      object,
      30,
      (write, turn) => write(users[turn % 2], ({ data }) => (data.mode = `side-${turn % 2}`)),
      options,
    ).loops;
  t.match(fight(['a', 'b']), [{ policy: 'action: Hold', noRemedy: undefined }]);
  t.match(fight(['a', 'b'], { gap: 600 }), [{ policy: undefined, noRemedy: /the fight is slow/ }]);
  t.match(fight(['system:kube-a', 'system:kube-b']), [{ policy: undefined, noRemedy: /the writer is exempt/ }]);
  t.match(fight(['a', 'b'], { spec: { exempt: { paths: ['/data'] } } }), [
    { policy: undefined, noRemedy: /exempt field/ },
  ]);
  const withRevision = surveyOf(widget(), 30, (write, turn) =>
    write(
      'a',
      (object) => ([object.metadata.labels, object.spec.colour] = [{ side: `side-${turn % 2}` }, `revision-${turn}`]),
    ),
  );
  t.match(withRevision.loops, [{ policy: undefined, noRemedy: /it has other changes/ }]);
});

t.test('a remedy names a user that is no service account only once it is plainly a program', async (t) => {
  const flips = (turns, gap) =>
    surveyOf(
      configMap(),
      turns,
      (write, turn) => write('', ({ data }) => (data.mode = `side-${turn % 2}`), { userInfo: { username: 'robot' } }),
      { gap },
    ).loops[0];
  t.same(specOf(flips(30, 0.5)).match.users, ['robot']);
  t.equal(flips(8, 10), undefined, 'slow flips by one writer are no loop');
});

t.test('a volatile item of a list is named by its place, outside the status', async (t) => {
  const object = deployment({ container: { env: [{ name: 'MODE', value: 'live' }, { name: 'NONCE' }] } });
  const { loops } = surveyOf(object, 30, (write, turn) =>
    write('a', (copy) => (containerOf(copy).env[1].value = `nonce-${turn}`)),
  );
  t.same(specOf(loops[0]).equivalences, [{ paths: ['/spec/template/spec/containers/0/env/1/value'], as: 'Volatile' }]);
});

t.test('an ignore rule covers only the contested field', async (t) => {
  const ruleFor = (tool, inject, revert) => {
    const object = deployment({ container: { env: [{ name: 'MODE', value: 'live' }], args: ['a', 'b'] } });
    const [{ gitOpsRule }] = surveyOf(object, 15, (write) => write('injector', inject) ?? write(tool, revert)).loops;
    const { ignoreDifferences, ignore } = parse(gitOpsRule ?? 'spec: {}').spec;
    const { jsonPointers, jqPathExpressions, paths } = (ignoreDifferences ?? ignore)?.[0] ?? {};
    return [jsonPointers, jqPathExpressions, paths].flat().join('');
  };
  const [containers, env] = [(copy) => podSpecOf(copy).containers, (copy) => containerOf(copy).env];
  const appended = (list) => [(copy) => list(copy).push({ name: 'added' }), (copy) => list(copy).pop()];
  const prepended = [(copy) => env(copy).unshift({ name: 'added' }), (copy) => env(copy).shift()];
  const inPod = '.["spec"]["template"]["spec"]["containers"]';
  t.equal(ruleFor(ARGO, ...appended(containers)), `${inPod}[]? | select(.name == "added")`);
  t.equal(ruleFor(ARGO, ...prepended), `${inPod}[0]["env"][]? | select(.name == "added")`);
  t.equal(ruleFor(FLUX, ...appended(env)), '/spec/template/spec/containers/0/env/1');
  t.equal(ruleFor(FLUX, ...prepended), '', "none for a position that is another item's");
  t.equal(ruleFor(ARGO, ...Array(2).fill((copy) => containerOf(copy).args.reverse())), '', 'nor for an order');
});

t.test('a generation predicate is advised only where the generation moves', async (t) => {
  const fixFor = (object, change) => surveyOf(object, 30, (write) => write('a', change, STATUS)).loops[0].likelyFix;
  t.match(fixFor(widget({ metadata: { generation: 1 } }), stamp), 'GenerationChangedPredicate');
  t.notMatch(
    fixFor(service(), (copy, now) => (copy.status = { conditions: [condition('Ready', { message: now })] })),
    'Predicate',
  );
});

t.test('culprits', async (t) => {
  const overAll = (objects, passes, change, gap = 0.05) =>
    surveyOf(
      widget({ status: { refreshTime: '2026-01-01T00:00:00Z' } }),
      objects * passes,
      (write, turn) => write('operator', change, { name: `item-${turn % objects}`, ...STATUS }),
      { gap },
    );
  const slow = overAll(2000, 3, stamp);
  t.match(slow, { loops: { length: 0 }, culprits: [{ objects: 2000, paths: ['/status/refreshTime'], wouldStop: 1 }] });
  t.ok(Math.abs(slow.culprits[0].storedPerMinute - 1200) < 10, 'its rate');
  t.match(
    specOf(slow.culprits[0]),
    { match: { users: [/:operator$/] }, cooldown: '1200s', churn: { action: 'Hold', after: 2, window: '1200s' } },
    'its policy fits the pace',
  );
  t.match(
    overAll(100, 20, () => {}).culprits,
    [{ state: 'Looping', policy: undefined, noRemedy: /a throttle would slow its real work/ }],
    'objects that are resent in turn',
  );
  t.same(overAll(2000, 1, stamp).culprits, [], 'one pass over every object is none');
  t.same(overAll(2000, 1, () => {}).culprits, [], 'nor is a storage migration');
  t.same(overAll(5, 30, stamp, 6).culprits, [], 'nor a heartbeat on a few objects');
});

t.test("a culprit's objects get a few reports, also once they have ended", async (t) => {
  const lastSeen = new Date().toISOString();
  const reportOn = (name, ratePerMinute, writer = 'operator') => ({
    metadata: { name, namespace: name, labels: { 'deadband.dev/writer': writer } },
    object: { kind: 'Widget' },
    paths: ['/status/refreshTime'],
    ratePerMinute,
    lastSeen,
  });
  const examplesOf = (ratePerMinute, room = new Room(500, Date.now())) =>
    Array.from({ length: 100 }, (_, index) => reportOn(`item-${index}`, ratePerMinute)).filter(
      (report) => room.wantsExample(report) && !room.occupy(report),
    ).length;
  t.same([examplesOf(60), examplesOf(0)], [6, 1]);
  const full = new Room(500, Date.now());
  examplesOf(60, full);
  t.ok(full.wantsExample(reportOn('other', 60, 'another')), "another writer's loop still gets one");
});

t.test('blame', async (t) => {
  const paint =
    (colour) =>
    ({ spec }) =>
      (spec.colour = colour);
  const bystanders = surveyOf(widget(), 30, (write, turn) =>
    write(turn === 20 ? 'backup' : `side-${turn % 2}`, paint(`shade-${turn % 2}`)),
  );
  t.match(
    bystanders,
    { loops: [{ writers: { length: 2 } }], culprits: { length: 2 } },
    'one write to a contested field is not taking part',
  );

  const followed = surveyOf(widget({ metadata: { generation: 1 } }), 30, (write, turn) => {
    write('flipper', paint(`shade-${turn % 2}`), { generation: turn + 2 });
    write('follower', (object) => (object.status = { phase: object.spec.colour }), STATUS);
  });
  t.match(
    followed,
    { loops: { length: 1 }, culprits: { length: 1, 0: { writer: 'flipper' } } },
    'nor is a status that follows the spec',
  );

  const defended = surveyOf(configMap(), 30, (write) => {
    write('owner', ({ data }) => (data.token = 'kept'));
    write('stripper', ({ data }) => delete data.token);
  });
  t.match(
    defended.culprits,
    { length: 1, 0: { writer: 'stripper', opponents: ['owner'] } },
    'nor is putting back what was taken away',
  );
});

t.test('the end of a volatile error is stored', async (t) => {
  const story = new Story(widget({ status: { phase: 'failed' } }), {
    churn: { action: 'Hold', after: 20 },
    equivalences: [{ paths: ['/status/phase'], as: 'Volatile' }],
  });
  const report = (phase) => story.write('a', ({ status }) => (status.phase = phase), STATUS);
  t.match(Array.from({ length: 20 }, (_, turn) => report(`failed on file ${turn}`)).at(-1), 'churn Hold');
  t.match(report(''), 'churn Warn (better-state)');
});
