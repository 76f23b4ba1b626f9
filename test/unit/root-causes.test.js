// A report names what lies behind a loop, and not just the writer that shows it.
import t from 'tap';
import { accountOf } from '../support/api-client.js';
import { reportOn } from '../support/audit-report.js';
import { cloudLoggingEntry, eventOf, NIGHT } from '../support/audit.js';
import { repeat } from '../support/engine.js';
import { configMap, deployment, widget } from '../support/objects.js';
import { surveyOf } from '../support/survey.js';

const metadataAt = (turn, more) => ({ namespace: 'shop', uid: 'u', resourceVersion: String(700 + turn), ...more });
const timeAt = (seconds) => new Date(NIGHT + 1000 * seconds).toISOString();
const loopsOf = ({ looping }) => looping.flatMap(({ loops }) => loops);

const patchedBy = (webhook, patch) => ({
  'mutation.webhook.admission.k8s.io/round_0_index_1': JSON.stringify({
    configuration: 'corp',
    webhook,
    mutated: true,
  }),
  'patch.webhook.admission.k8s.io/round_0_index_1': JSON.stringify({ configuration: 'corp', webhook, patch }),
});

/** An operator sends `sentAt(turn)` as its annotations twice a second, and a webhook replaces the whole map. */
const rewritten = (sentAt, storedAt) =>
  repeat(40, (turn) =>
    eventOf('operator', configMap({ metadata: metadataAt(turn + 1, { annotations: storedAt(turn) }) }), turn / 2, {
      verb: 'update',
      requestObject: configMap({ metadata: metadataAt(turn, { annotations: sentAt(turn) }) }),
      annotations: patchedBy('stamp.corp.example', [
        { op: 'add', path: '/metadata/annotations', value: storedAt(turn) },
      ]),
    }),
  );

const STAMPED = rewritten(
  () => ({}),
  (turn) => ({ 'corp/checked-at': timeAt(turn / 2) }),
);

t.test('a mutating webhook that sets the looping field is the cause', async (t) => {
  const likelyFix =
    /^The mutating webhook stamp\.corp\.example \(.* corp\) sets \/metadata\/annotations\/corp~1checked-at/;
  const report = await reportOn(STAMPED);
  t.match([...loopsOf(report), ...report.culprits], [{ likelyFix }, { likelyFix }]);
  const entries = STAMPED.map((event) => ({ ...cloudLoggingEntry(event), labels: event.annotations }));
  t.match(loopsOf(await reportOn(entries)), [{ likelyFix }], "in GKE's labels");
});

t.test("a webhook that only copies the writer's own stamp is not", async (t) => {
  const own = (turn) => ({ 'own/at': timeAt(turn / 2) });
  const report = await reportOn(rewritten(own, (turn) => ({ ...own(turn), 'corp/team': 'a' })));
  t.match(loopsOf(report), [{ likelyFix: /^Keep timestamps/ }]);
});

t.test('a webhook that undoes each write is the cause of the waste', async (t) => {
  const events = repeat(40, (turn) =>
    eventOf('operator', configMap({ metadata: metadataAt(0), data: { tier: 'silver' } }), turn / 2, {
      verb: 'update',
      requestObject: configMap({ metadata: metadataAt(0), data: { tier: 'gold' } }),
      annotations: patchedBy('tiers.corp.example', [{ op: 'replace', path: '/data/tier', value: 'silver' }]),
    }),
  );
  t.match(loopsOf(await reportOn(events)), [
    { rule: 'wasted', likelyFix: /tiers\.corp\.example .* changes \/data\/tier/ },
  ]);
});

t.test('where the log has no content, a note names the webhook', async (t) => {
  const events = STAMPED.map(({ requestObject, responseObject, ...event }) => event);
  t.match((await reportOn(events)).notes.join(), /mutating webhook changed 40 writes .*\(stamp\.corp\.example\)/);
});

t.test('in admission, a changed field that nobody owns is a sign of a webhook', async (t) => {
  const fixIfOwning = (fieldsV1) => {
    const managedFields = [{ manager: 'operator', operation: 'Update', time: '2026-03-01T11:00:00Z', fieldsV1 }];
    const stamp = ({ metadata }, time) => (metadata.annotations = { at: time });
    return surveyOf(configMap({ metadata: { managedFields } }), 40, (write) => write('operator', stamp)).loops[0]
      .likelyFix;
  };
  t.match(fixIfOwning({ 'f:data': { 'f:mode': {} } }), /^No field manager owns this field/);
  t.match(fixIfOwning({ 'f:metadata': { 'f:annotations': { 'f:at': {} } } }), /^Keep timestamps/);
});

t.test('an annotation with the last resourceVersion is a symptom', async (t) => {
  const forms = [String, (version) => JSON.stringify({ metadata: { resourceVersion: String(version) }, data: {} })];
  for (const form of forms) {
    const objectAt = (turn) => configMap({ metadata: metadataAt(turn, { annotations: { last: form(699 + turn) } }) });
    const report = await reportOn(repeat(40, (turn) => eventOf('operator', objectAt(turn), turn / 2)));
    t.match(loopsOf(report), [{ likelyFix: /last resourceVersion.*symptom.*comparison that never matches/ }]);
  }
});

t.test('a sync that keeps starting counts against the writer that asks for it', async (t) => {
  const controller = 'argocd-application-controller';
  const events = repeat(24, (turn) => {
    const isAsking = turn % 2 === 1;
    const object = { ...widget({ metadata: metadataAt(turn) }), ...(isAsking && { operation: { sync: {} } }) };
    return eventOf(isAsking ? 'promoter' : controller, object, 3 * turn);
  });
  const report = await reportOn(events);
  t.same(
    report.culprits.map(({ user }) => user),
    [accountOf('promoter')],
  );
  t.match(loopsOf(report), [{ likelyFix: /rightly removes it/, policy: undefined, gitOpsRule: undefined }]);
  t.notMatch(JSON.stringify(report), /Make the remover|yields|writer's report/);
});

t.test('a fight over a finalizer points to no other report', async (t) => {
  const objectAt = (turn) => configMap({ metadata: metadataAt(turn, { finalizers: turn % 2 ? ['a/b'] : undefined }) });
  const report = await reportOn(repeat(40, (turn) => eventOf(`side-${turn % 2}`, objectAt(turn), turn / 2)));
  t.match(loopsOf(report), [{ noRemedy: /exempt field/ }]);
  t.notMatch(JSON.stringify(report), /writer's report/);
});

const ownerOfKey = (manager, key) => ({ manager, operation: 'Update', fieldsV1: { 'f:data': { [`f:${key}`]: {} } } });

t.test('a writer that puts back what an unlogged one removes is told that the cause is out of sight', async (t) => {
  const objectAt = (turn) =>
    configMap({ metadata: metadataAt(2 * turn, { managedFields: [ownerOfKey('adder', 'a')] }), data: { a: '1' } });
  const report = await reportOn(repeat(120, (turn) => eventOf('adder', objectAt(turn), turn / 2)));
  t.match(report.culprits, [{ likelyFix: /^The cause is out of sight/, noRemedy: /until the other writer is known/ }]);
  t.match(report.notes.join(), /After 119 writes .* may undo one that the log lacks/);
  t.notMatch(report.notes.join(), 'RequestResponse level shows more');
});

t.test('a culprit that only managedFields shows is not said to be known to the log', async (t) => {
  const managedFields = [ownerOfKey('bystander', 'a'), ownerOfKey('unlogged', 'b')];
  const objectAt = (turn) =>
    configMap({ metadata: metadataAt(2 * turn, { managedFields }), data: { a: '1', b: String(turn % 2) } });
  const { culprits } = await reportOn(repeat(120, (turn) => eventOf('bystander', objectAt(turn), turn / 2)));
  t.match(culprits, { length: 1, 0: { writer: 'unlogged', noRemedy: /its user, which is out of sight/ } });
});

t.test('advice points to the other side of a fight only if that side can be stopped', async (t) => {
  const adviceOnFirstOf = async (...users) => {
    const objectAt = (turn) => configMap({ metadata: metadataAt(turn), data: { side: String(turn % 2) } });
    const by = (turn) => ({ user: { username: users[turn % 2] } });
    const report = await reportOn(repeat(60, (turn) => eventOf('manager', objectAt(turn), turn / 2, by(turn))));
    return report.culprits.find(({ user }) => user === users[0]).noRemedy;
  };
  const platform = 'system:serviceaccount:openshift-dns:operator';
  t.match(await adviceOnFirstOf(platform, accountOf('operator')), 'Stop the other side');
  t.match(await adviceOnFirstOf(platform, `${platform}-2`), /exempt\. .*Every side is/);
});

t.test("GKE's refusals are `rejected`, with or without a Status", async (t) => {
  const refused = (status, response) =>
    repeat(40, (turn) => {
      const entry = cloudLoggingEntry(
        eventOf('operator', configMap({ metadata: metadataAt(0) }), turn / 2, { verb: 'create' }),
      );
      return { ...entry, protoPayload: { ...entry.protoPayload, status, response } };
    });
  const exists = refused({ code: 10 }, { kind: 'Status', code: 409, reason: 'AlreadyExists' });
  t.match(loopsOf(await reportOn(exists)), [{ rule: 'rejected', likelyFix: '409 AlreadyExists' }]);
  const forbidden = refused({ code: 7, message: 'User "a" cannot create resource "configmaps"' });
  t.match(loopsOf(await reportOn(forbidden)), [{ likelyFix: '403 Forbidden (cannot create resource "configmaps")' }]);
});

t.test('a patch with a kind is an apply only if it has a field manager', async (t) => {
  const vainPatchesWith = async (query) => {
    const object = deployment({ metadata: metadataAt(0) });
    object.spec.revisionHistoryLimit = 10;
    const requestObject = { apiVersion: 'apps/v1', kind: 'Deployment', spec: { revisionHistoryLimit: null } };
    const events = repeat(8, (turn) => eventOf('operator', object, turn, { requestObject }));
    return (await reportOn(events.map((event) => ({ ...event, requestURI: event.requestURI + query })))).sentInVain;
  };
  t.match(await vainPatchesWith(''), [{ fields: [{ path: '/spec/revisionHistoryLimit' }] }]);
  t.same(await vainPatchesWith('?fieldManager=operator'), []);
});
