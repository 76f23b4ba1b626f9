// A webhook that is down is one finding, however many writers it fails.
import t from 'tap';
import { accountOf } from '../support/api-client.js';
import { reportOn } from '../support/audit-report.js';
import { eventOf, requestOf } from '../support/audit.js';
import { repeat } from '../support/engine.js';
import { widget } from '../support/objects.js';

const DOWN =
  'Internal error occurred: failed calling webhook "down.corp.example": Post "https://a/?token=hunter2": refused';

/** Three writers fail in turn, on twenty objects, twice a second. */
const failures = (count, message = DOWN) =>
  repeat(count, (turn) =>
    requestOf(
      `writer-${turn % 3}`,
      ['create', { resource: 'pods', namespace: 'shop', name: `p${turn % 20}` }],
      turn / 2,
      {
        responseStatus: { code: 500, reason: 'InternalError', message },
      },
    ),
  );

t.test('it is the culprit, and its writers are not', async (t) => {
  const resent = repeat(240, (turn) => {
    const metadata = { namespace: 'shop', name: `w${turn % 10}`, uid: `w${turn % 10}`, resourceVersion: '7' };
    return eventOf('writer-0', widget({ metadata }), turn / 2, { verb: 'update' });
  });
  t.match((await reportOn(resent)).culprits, [{ user: accountOf('writer-0') }], 'alone, what a retry resends is named');
  const report = await reportOn([...failures(240), ...resent]);
  const likelyFix = 'failed calling webhook "down.corp.example"';
  t.match(report, {
    refusedWrites: 240,
    culprits: {
      length: 1,
      0: { writer: 'webhook down.corp.example', rule: 'rejected', objects: 20, repeats: 240, likelyFix },
    },
    looping: { length: 1, 0: { loops: [{ rule: 'rejected', users: { length: 3 }, likelyFix }] } },
  });
  t.notMatch(JSON.stringify(report), 'hunter2');
});

t.test('a conversion webhook is named by its kind', async (t) => {
  const message = 'conversion webhook for example.com/v1, Kind=Widget failed: Post "https://a": refused';
  t.match((await reportOn(failures(60, message))).culprits, [{ writer: 'webhook for the conversion of Widget' }]);
});

t.test('a few failures are a note', async (t) => {
  const { culprits, notes } = await reportOn(failures(6));
  t.same(culprits, []);
  t.match(notes[0], '6 writes failed with 500 (failed calling webhook "down.corp.example")');
});

t.test("a 5xx that names no webhook is the server's own trouble", async (t) => {
  const { culprits, notes } = await reportOn(failures(240, 'etcdserver: request timed out'));
  t.same(culprits, []);
  t.match(notes.join(), 'Left out: 240 writes');
});

t.test('a policy can allow `rejected`', async (t) => {
  t.same((await reportOn(failures(240), { rejected: { action: 'Allow' } })).culprits, []);
});
